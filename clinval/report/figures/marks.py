"""The marks that panels share. Series differ in lightness or dash as well as in hue, so they survive grey print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clinval.arrays import Floats
from clinval.errors import shortened
from clinval.storage.displays import SHADES, Band, Density, Histogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette for colour-blind readers.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
INK = "#111111"
GREY = "#707070"
PALE = "#D3E5F1"
MIDDLE = "#9CC5E0"
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
DEPTH = np.array([(217, 233, 244), (107, 174, 214), (11, 79, 134)])
SPARSE_DEPTH = np.array([(141, 187, 220), (11, 79, 134)])
SERIES = (BLUE, ORANGE, GREEN, INK, "#CC79A7", "#E69F00")
FEW_PATIENTS = 1_000
PIXELS = 6  # for each cell, so that viewers that smooth images keep the cells sharp


def values(series: Sequence[float | None]) -> Floats:
    return np.array(series, dtype=float)


def name_axes(axes: Axes, x: str, y: str) -> None:
    room = int(axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * 25.4 / 1.25)
    axes.set(
        xlabel=shortened(x, room + 4),
        ylabel=shortened(
            y, int(axes.get_position().height * axes.figure.bbox.height / axes.figure.dpi * 25.4 / 1.25) + 3
        ),
    )


def legend(axes: Axes, place: Any, **layout: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        axes.legend(handles, [shortened(label, 28) for label in labels], loc=place, **layout)


def series(number: int) -> dict[str, Any]:
    return {"color": SERIES[number % len(SERIES)], "linestyle": DASHES[number % 4], "linewidth": 1.1 if number else 1.5}


def upright(axes: Axes, x: Sequence[Any], lower: Sequence[Any], upper: Sequence[Any], **look: Any) -> None:
    """Vertical lines, as one path."""
    ends = np.column_stack([values(lower), values(upper), np.full(len(x), np.nan)])
    look = {"color": INK, "solid_capstyle": "butt"} | look
    axes.plot(np.repeat(values(x), 3), ends.ravel(), **look)


def line(axes: Axes, band: Band, label: str | None = None, **look: Any) -> None:
    look = {"color": INK} | look
    axes.plot(band.x, values(band.middle), label=label, **look)


def ribbon(
    axes: Axes, x: Sequence[float], lower: Sequence[Any], upper: Sequence[Any], label: str, colour: str = PALE
) -> None:
    axes.fill_between(x, values(lower), values(upper), color=colour, linewidth=0, label=label)


def diagonal(axes: Axes, label: str | None = None) -> None:
    ends = axes.get_xlim()
    axes.plot(ends, ends, color=GREY, linewidth=0.7, linestyle=DASHES[2], label=label, scalex=False, scaley=False)


def bars(axes: Axes, histogram: Histogram, total: float = 1, **look: Any) -> None:
    """A bar that joins several bins shows their mean height."""
    widths = np.diff(histogram.edges)
    heights = np.array(histogram.counts) / total * widths.min() / widths
    usual: dict[str, Any] = {"fill": True, "facecolor": MIDDLE, "edgecolor": BLUE, "linewidth": 0.7}
    axes.stairs(heights, histogram.edges, **usual | look)


def coarser(histogram: Histogram, patients: int) -> Histogram:
    """A small sample gets wider bars."""
    width = 1 if patients > FEW_PATIENTS or np.ptp(np.diff(histogram.edges)) > 1e-9 else 2
    counts = np.add.reduceat(histogram.counts, range(0, len(histogram.counts), width))
    edges = histogram.edges[0] + (histogram.edges[1] - histogram.edges[0]) * width * np.arange(len(counts) + 1)
    return histogram if width == 1 else Histogram(edges=edges, counts=counts.tolist())


def _shades(density: Density) -> Floats:
    """From 0 to 1, and below 0 where a cell is empty."""
    return np.asarray(
        (np.array([[SHADES.index(cell) for cell in row] for row in density.shades]) - 1) / (len(SHADES) - 2)
    )


def scatter(axes: Axes, density: Density, patients: int) -> None:
    """With few patients, a point in each cell that holds any."""
    if patients > FEW_PATIENTS:
        cloud(axes, density)
        return
    shades = _shades(density)
    rows, columns = np.nonzero(shades >= 0)
    x = np.interp(columns + 0.5, (0, shades.shape[1]), density.x_limits)
    y = np.interp(rows + 0.5, (0, shades.shape[0]), density.y_limits)
    for size, chosen in ((2.2, shades[rows, columns] < 0.5), (3.2, shades[rows, columns] >= 0.5)):
        axes.plot(x[chosen], y[chosen], "o", color=BLUE, alpha=0.55, markersize=size, markeredgewidth=0)
    axes.set(xlim=density.x_limits, ylim=density.y_limits)


def cloud(axes: Axes, density: Density, sparse: bool = True) -> None:
    shades = _shades(density)
    depth = SPARSE_DEPTH if sparse else DEPTH
    colours = np.dstack([np.interp(shades, np.linspace(0, 1, len(depth)), channel, left=255) for channel in depth.T])
    pixels = colours.astype(np.uint8).repeat(PIXELS, axis=0).repeat(PIXELS, axis=1)
    axes.imshow(
        pixels, origin="lower", extent=(*density.x_limits, *density.y_limits), aspect="auto", interpolation="none"
    )
    axes.set(xlim=density.x_limits, ylim=density.y_limits)


def headroom(axes: Axes, factor: float = 1.25) -> None:
    """Space for a legend above the data."""
    axes.set_ylim(0, axes.get_ylim()[1] * factor)
