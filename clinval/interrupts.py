"""Ctrl-C is never lost, and never leaves a folder half written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def _remembered(raise_at_once: bool) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    pressed = []

    def remember(number: int, frame: FrameType | None) -> None:
        pressed.append(number)
        if raise_at_once:
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGINT, remember)
    try:
        yield
    except Exception:
        if not pressed:
            raise
    finally:
        signal.signal(signal.SIGINT, earlier)
    if pressed:
        raise KeyboardInterrupt


@contextmanager
def stoppable() -> Iterator[None]:
    """For libraries that can swallow the interrupt, in a finaliser or a callback, or turn it into another error."""
    with _remembered(raise_at_once=True):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a short step that must be done whole. The interrupt comes after it."""
    with _remembered(raise_at_once=False):
        yield
