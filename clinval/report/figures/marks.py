"""The marks that panels share. Series differ in lightness or dash as well as in hue, so they survive grey print."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from clinval.arrays import Floats
from clinval.errors import shortened
from clinval.storage.displays import SHADES, Band, Density, Histogram

# From Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
INK, GREY, PALE, MIDDLE = "#111111", "#707070", "#D3E5F1", "#9CC5E0"
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
DEPTH = LinearSegmentedColormap.from_list("depth", ["#D9E9F4", "#6BAED6", "#0B4F86"])
SPARSE_DEPTH = LinearSegmentedColormap.from_list("sparse", ["#8DBBDC", "#0B4F86"])
PIXELS = 6  # for each cell, so that viewers that smooth images keep the cells sharp


def values(series: Sequence[float | None]) -> Floats:
    return np.array(series, dtype=float)


def name_axes(axes: Axes, x: str, y: str) -> None:
    room = int(axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * 25.4 / 1.25)
    axes.set(xlabel=shortened(x, room + 4), ylabel=shortened(y, 38))


def line(axes: Axes, band: Band, label: str | None = None, **look: Any) -> None:
    look = {"color": INK} | look
    axes.plot(band.x, values(band.middle), label=label, **look)


def ribbon(
    axes: Axes, x: Sequence[float], lower: Sequence[Any], upper: Sequence[Any], label: str, colour: str = PALE
) -> None:
    axes.fill_between(x, values(lower), values(upper), color=colour, linewidth=0, label=label)


def diagonal(axes: Axes, label: str | None = None) -> None:
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7, linestyle=DASHES[2], label=label)


def bars(axes: Axes, histogram: Histogram, total: float = 1, **look: Any) -> None:
    """A bar that joins several bins shows their mean height."""
    widths = np.diff(histogram.edges)
    heights = np.array(histogram.counts) / total * widths.min() / widths
    usual: dict[str, Any] = {"fill": True, "facecolor": MIDDLE, "edgecolor": BLUE, "linewidth": 0.7}
    axes.stairs(heights, histogram.edges, **usual | look)


def cloud(axes: Axes, density: Density, sparse: bool = True) -> None:
    shades = np.array([[SHADES.index(cell) for cell in row] for row in density.shades])
    colours = (SPARSE_DEPTH if sparse else DEPTH)((shades - 1) / (len(SHADES) - 2), bytes=True)
    colours[shades == 0] = 255
    pixels = colours[..., :3].repeat(PIXELS, axis=0).repeat(PIXELS, axis=1)
    axes.imshow(
        pixels, origin="lower", extent=(*density.x_limits, *density.y_limits), aspect="auto", interpolation="none"
    )
    axes.set(xlim=density.x_limits, ylim=density.y_limits)


def headroom(axes: Axes, factor: float = 1.25) -> None:
    """Space for a legend above the data."""
    axes.set_ylim(0, axes.get_ylim()[1] * factor)
