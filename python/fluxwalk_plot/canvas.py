"""What all figures share."""

import math

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Colour = tuple[float, float, float, float]


def panels(count: int, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(4.8 * columns + 0.4, 3.7 * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def band(
    axes: Axes, data: xr.Dataset, x: str, y: str, colour: Colour | None = None, name: str = ""
) -> None:
    """A line within a band of one standard error."""
    value, error = data[y].values, data[f"{y}_error"].values
    marker = "o" if value.size == 1 else ""
    (line,) = axes.plot(data[x].values, value, color=colour, marker=marker, label=name)
    axes.fill_between(
        data[x].values, value - error, value + error, color=line.get_color(), alpha=0.3, linewidth=0
    )
