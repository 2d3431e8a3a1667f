"""The figures of `fluxwalk tortuosity`: images and their blocks, times, and depth profiles."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fluxwalk_plot.canvas import LOG_SPAN, band, make_logarithmic, panels
from fluxwalk_plot.rows import converged_rows, describe_errors

MOST_IN_A_LEGEND = 12


def where(table: xr.Dataset, condition: NDArray[np.bool_]) -> xr.Dataset:
    return table.isel(point=np.flatnonzero(condition))


def groups(table: xr.Dataset, keys: tuple[str, ...]) -> Iterator[tuple[str, xr.Dataset]]:
    """The rows that agree in these columns, named by the axis and by whatever else differs."""
    shown = [key for key in keys if key in table and len(set(table[key].values)) > 1] or ["axis"]
    names = np.array(
        [", ".join(map(str, row)) for row in zip(*(table[k].values for k in shown), strict=True)]
    )
    for name in dict.fromkeys(names):
        yield name, where(table, names == name)


def add_legend(axes: Axes, *others: Axes) -> None:
    """In the first panel, for all of them."""
    entries: dict[str, Artist] = {}
    for panel in (axes, *others):
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if len(entries) <= MOST_IN_A_LEGEND:
        axes.legend(entries.values(), entries.keys(), fontsize="small")


def names_of_wholes(table: xr.Dataset) -> list[str]:
    """For each row: its image, with the crop if it has several. Blocks follow their whole."""
    images, is_whole = table["image"].values, table["block"].values == 0
    crops = table["crop"].values if "crop" in table else images
    names: list[str] = []
    for image, crop, whole in zip(images, crops, is_whole, strict=True):
        has_several = len(set(crops[is_whole & (images == image)])) > 1
        own = f"{image} {crop}" if has_several else str(image)
        names.append(names[-1] if names and has_several and not whole else own)
    return names


def draw_profile(table: xr.Dataset) -> Figure:
    figure, (porosity, concentration, diffusivity) = panels(3)
    for name, rows in groups(table, ("image", "crop", "axis")):
        porosity.plot(rows["depth"].values, rows["porosity"].values, label=name)
        band(concentration, rows, "depth", "concentration")
        band(diffusivity, rows, "depth", "relative_diffusivity")
    porosity.set(xlabel="depth", ylabel="porosity")
    concentration.set(xlabel="depth", ylabel="mean concentration")
    diffusivity.set(xlabel="depth", ylabel="local relative diffusivity")
    add_legend(porosity)
    return figure


def draw_times(table: xr.Dataset) -> Figure:
    figure, (axes,) = panels(1)
    for name, rows in groups(table.sortby("time"), ("image", "crop", "axis")):
        band(axes, rows, "time", "apparent_diffusivity", name=name)
    axes.set(xlabel="time", ylabel="apparent diffusivity")
    if table["time"].max() > LOG_SPAN * table["time"].min():
        make_logarithmic(axes, "x")
    add_legend(axes)
    return figure


def draw_against_porosity(table: xr.Dataset) -> Figure:
    """A panel for each axis. A whole image is a star, and its blocks are dots of its colour."""
    name = "diffusivity_over_speed" if "mean_chord" in table else "relative_diffusivity"
    if "block" not in table:
        table["block"] = xr.zeros_like(table["porosity"])
    table["whole"] = ("point", names_of_wholes(table))
    wholes = dict.fromkeys(table["whole"].values)
    by_axis = list(groups(table, ("axis",)))
    figure, all_axes = panels(len(by_axis))
    for (axis, along), axes in zip(by_axis, all_axes, strict=True):
        for number, whole in enumerate(wholes):
            rows = where(along, along["whole"].values == whole)
            is_whole = rows["block"].values == 0
            for part, label, marker, size in (
                (where(rows, ~is_whole), "blocks", "o", 4),
                (where(rows, is_whole), str(whole), "*", 14),
            ):
                if part.sizes["point"] == 0:
                    continue
                axes.errorbar(
                    part["porosity"].values,
                    part[name].values,
                    part[f"{name}_error"].values,
                    fmt=marker,
                    color=f"C{number}",
                    markersize=size,
                    markeredgecolor="black" if marker == "*" else "none",
                    label=label,
                )
        if name == "relative_diffusivity":
            least, most = np.clip(axes.get_xlim(), 0, 1)
            porosity = np.linspace(least, most, 50)
            axes.plot(porosity, porosity**1.5, ":", color="grey", label="Bruggeman")
        axes.set(title=f"along {axis}", xlabel="porosity", ylabel=name.replace("_", " "))
        axes.locator_params(axis="x", nbins=5)
    add_legend(*all_axes)
    return figure


def draw_images(table: xr.Dataset) -> Figure:
    if "layer" in table:
        figure = draw_profile(table)
    else:
        figure = (draw_times if "time" in table else draw_against_porosity)(converged_rows(table))
    figure.supxlabel(describe_errors(table), fontsize="medium")
    return figure
