"""The figure of `fluxwalk flux`, from its CSV or JSON: each measured column against what varies."""

import csv
import json
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fluxwalk_plot.canvas import LOG_SPAN, make_logarithmic, panels
from fluxwalk_plot.data import InputError
from fluxwalk_plot.sweep import draw_quantity, key_with_most_values

SUFFIXES = (".csv", ".json")


def column(texts: list[str]) -> xr.Variable:
    """Of numbers if all are, and then an empty cell is not a number."""
    try:
        return xr.Variable("point", [float(text or "nan") for text in texts])
    except ValueError:
        return xr.Variable("point", texts)


def concentrations(table: xr.Dataset) -> list[str]:
    """A mixture has one for each species."""
    return [str(name) for name in table if str(name).partition("_")[0] == "concentration"]


def open_flux(path: Path) -> xr.Dataset:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            is_json = path.suffix.lower() == ".json"
            rows = json.load(file)["results"] if is_json else list(csv.DictReader(file))
        table = xr.Dataset(
            {
                name: column(["" if row[name] is None else str(row[name]) for row in rows])
                for name in rows[0]
            }
        )
        table["converged"] = table["converged"].str.lower() == "true"
        if "axis" not in table or not concentrations(table):
            raise KeyError("concentration")
    except FileNotFoundError:
        raise InputError(f"there is no file {path}") from None
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error):
        raise InputError(f"{path} is not the output of fluxwalk flux --csv or --json") from None
    return table


def tells(table: xr.Dataset, name: str) -> bool:
    """Most of a lone particle's columns are only zeros, ones, or the diffusivity again."""
    values = np.nan_to_num(table[name].values)
    dull: list[ArrayLike] = [0, 1, table["diffusivity"].values] if "diffusivity" in table else [0]
    return name == "diffusivity" or not any(np.allclose(values, one, 1e-9, 0) for one in dull)


def draw_flux(table: xr.Dataset) -> Figure:
    converged = table.isel(point=np.flatnonzero(table["converged"].values))
    if converged.sizes["point"] == 0:
        raise InputError("no row has converged, so there is nothing to draw")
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
    left_out = table.sizes["point"] - converged.sizes["point"]
    figure.supxlabel(
        "± one standard error" + (f"; not converged and not shown: {left_out}" if left_out else ""),
        fontsize="medium",
    )
    return figure
