"""clinval render"""

from pathlib import Path

from clinval.cli.terminal import say, tell
from clinval.config.loading import read_formats
from clinval.workflows.render import render_run


def render(directory: Path, config: Path | None, formats: str | None) -> int:

    notes, problem = render_run(directory, config, None if formats is None else read_formats(formats))
    tell("warning", notes)
    if problem:
        raise problem
    say(f"Wrote the report in {directory}")
    return 0
