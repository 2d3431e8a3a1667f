"""The figure of `fluxwalk flux`, from its CSV or JSON: each measured column against what varies."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fluxwalk_plot.canvas import LOG_SPAN, make_logarithmic, panels
from fluxwalk_plot.rows import concentrations, converged_rows, describe_errors
from fluxwalk_plot.sweep import draw_quantity, key_with_most_values


def tells(table: xr.Dataset, name: str) -> bool:
    """Most of a lone particle's columns are only zeros, ones, or the diffusivity again."""
    values = np.nan_to_num(table[name].values)
    dull: list[ArrayLike] = [0, 1, table["diffusivity"].values] if "diffusivity" in table else [0]
    return name == "diffusivity" or not any(np.allclose(values, one, 1e-9, 0) for one in dull)


def draw_flux(table: xr.Dataset) -> Figure:
    converged = converged_rows(table)
    columns = [str(name) for name in table]
    asked = columns[: columns.index(concentrations(table)[-1]) + 1]
    key = key_with_most_values(table, asked)
    others = [name for name in asked if name != key and len(set(table[name].values)) > 1]
    names = [name for name in columns if f"{name}_error" in table and tells(converged, name)]
    figure, all_axes = panels(len(names))
    for name, axes in zip(names, all_axes, strict=True):
        draw_quantity(converged, key, others, name, axes)
        values = converged[name].values
        if 0 < LOG_SPAN * values.min() < values.max():
            make_logarithmic(axes, "y")
    figure.supxlabel(describe_errors(table), fontsize="medium")
    return figure
