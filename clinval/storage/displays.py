"""What the figures draw. These are summaries over many patients, never a patient's row."""

from clinval.storage.stored import Series, Stored, Values

SHADES = "0123456789abcdef"


class Histogram(Stored):
    edges: Values
    counts: tuple[int, ...]


class Density(Stored):
    """A picture of a two-way histogram, with equal cells between the limits."""

    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    shades: tuple[str, ...]
    """A row of hexadecimal digits for each y, from the bottom: 0 is empty, and 1 to f follow the log of the count."""


class Band(Stored):
    x: Values
    middle: Series
    lower: Series
    upper: Series


class Spread(Band):
    """Percentiles over the refits: the 50th, the 2.5th and 97.5th, and the quartiles."""

    lower_quartile: Series
    upper_quartile: Series


class Roc(Stored):
    false_positive_rate: Values
    sensitivity: Values


class Curves(Stored):
    """Displays of fixed predictions against the outcome."""

    limits: tuple[float, float]
    calibration: Band | None
    """Null where the predictions take too few values for a smooth curve."""
    calibration_groups: Band
    distribution: dict[str, Histogram]
    """Of the predictions, by outcome."""
    roc: Roc | None = None
    net_benefit: Band | None = None
    treat_all: Series | None = None
    observed_against_predicted: Density | None = None
    percentage_errors: Histogram | None = None
