"""What the figures draw. These are summaries over many patients, never a patient's row."""

from clinval.storage.release_rules import Axis, Binned, Drawn, Measured
from clinval.storage.stored import Series, Stored, Values

SHADES = "0123456789abcdef"


class Histogram(Stored):
    edges: Axis[Values]
    counts: Measured[tuple[int, ...]]


class Density(Stored):
    """A picture of a two-way histogram, with equal cells between the limits."""

    x_limits: Axis[tuple[float, float]]
    y_limits: Axis[tuple[float, float]]
    shades: Measured[tuple[str, ...]]
    """A row of hexadecimal digits for each y, from the bottom: 0 is empty, and 1 to f follow the log of the count."""


class Band(Stored):
    x: Measured[Values]
    middle: Measured[Series]
    lower: Measured[Series]
    upper: Measured[Series]


class Spread(Band):
    """Percentiles over the refits: the 50th, the 2.5th and 97.5th, and the quartiles."""

    lower_quartile: Measured[Series]
    upper_quartile: Measured[Series]


class Roc(Stored):
    false_positive_rate: Measured[Values]
    sensitivity: Measured[Values]


class OutOfFold(Stored):
    """Displays of cross-validated predictions. Their smooth calibration curve is stored as the corrected one."""

    roc: Measured[Roc | None]
    """The mean over all folds, at fixed false-positive rates."""
    calibration_groups: Drawn[Band | None]
    distribution: Binned[dict[str, Histogram] | None] = None
    observed_against_predicted: Measured[Density | None] = None
    percentage_errors: Binned[Histogram | None] = None
    """These four are of the first repeat. They are withheld under `min_cell`, and where a fold failed."""


class Curves(Stored):
    """Displays of fixed predictions against the outcome."""

    limits: Axis[tuple[float, float]]
    calibration: Drawn[Band | None]
    """Null where the predictions take too few values for a smooth curve."""
    calibration_groups: Drawn[Band]
    distribution: Binned[dict[str, Histogram]]
    """Of the predictions, by outcome."""
    roc: Measured[Roc | None] = None
    net_benefit: Measured[Band | None] = None
    treat_all: Measured[Series | None] = None
    observed_against_predicted: Measured[Density | None] = None
    percentage_errors: Binned[Histogram | None] = None
