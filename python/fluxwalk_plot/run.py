"""The figure of one run: its field, its flows, and its measured diffusivity."""

from collections.abc import Callable
from functools import partial

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fluxwalk_plot.canvas import band, describe_bands, panels
from fluxwalk_plot.data import Run, label

SIDES = [f"{axis}_{end}" for axis in "xyz" for end in ("min", "max")]
MOST_PROFILES = 7


def when(frame: xr.Dataset) -> str:
    if "steady = true" in frame.attrs["parameters"].splitlines():
        return "steady state"
    return f"t = {float(frame['time']):.4g} {frame['time'].attrs.get('units', '')}".strip()


def axis_label(fields: xr.Dataset, axis: str) -> str:
    radial = axis == "x" and fields.attrs["geometry"] != "cartesian"
    return label(fields[axis], "radius x" if radial else axis)


def draw_profiles(fields: xr.Dataset, axes: Axes) -> None:
    last = fields.sizes["time"] - 1
    for index in np.unique(np.linspace(0, last, MOST_PROFILES).round().astype(int)):
        frame = fields.isel(time=index)
        colour = matplotlib.colormaps["viridis"](0.85 * (last - index) / max(last, 1))
        band(axes, frame, "x", "concentration", colour, when(frame))
    axes.set(xlabel=axis_label(fields, "x"), ylabel=label(fields["concentration"]))
    axes.set_title(f"profiles\n{describe_bands(fields)}")
    axes.legend(fontsize="small")


def draw_map(frame: xr.Dataset, name: str, across: str | None, axes: Axes) -> None:
    """A 2D field; or the middle slice, `across` an axis, of a 3D one."""
    field, title = frame[name], when(frame)
    least, most = float(field.min()), float(field.max())
    if across:
        field = field.isel({across: field.sizes[across] // 2})
        title += f", {across} = {float(field[across]):.3g}"
    up, along = map(str, field.dims)
    width, height = (float(frame[f"{axis}_face"][-1]) for axis in (along, up))
    image = axes.imshow(
        field.values,
        origin="lower",
        extent=(0, width, 0, height),
        aspect="equal" if 0.25 < width / height < 4 else "auto",
        cmap="magma" if name.endswith("error") else "viridis",
        vmin=least,
        vmax=most,
    )
    axes.set(xlabel=axis_label(frame, along), ylabel=axis_label(frame, up), title=title)
    axes.figure.colorbar(image, ax=axes, label=label(field, name.replace("_", " ")), shrink=0.85)


def draw_flows(fields: xr.Dataset, sides: list[str], axes: Axes) -> None:
    # A side that starts with a jump has a first flow that only the grid limits.
    later = fields.isel(time=slice(1, None)) if fields.sizes["time"] > 2 else fields
    for side in sides:
        band(axes, later, "time", f"inflow_{side}", name=side)
    axes.set(xlabel=label(fields["time"]), ylabel=label(fields["inflow_x_min"], "inflow"))
    axes.set_title(f"flows through the sides\n{describe_bands(fields)}")
    axes.legend(fontsize="small")


def draw_diffusivity(closure: xr.Dataset, highest: float, axes: Axes) -> None:
    if (below := int((closure["concentration"] <= 2 * highest).sum())) > 2:
        closure = closure.isel(row=slice(below + 1))
    concentration = closure["concentration"]
    curve = bool(concentration.max() > 0)
    names = [
        f"{'walkers' if region == 0 else f'region.{region - 1}'}\n{'xyz'[axis]}"
        for region, axis in zip(closure["region"].values, closure["axis"].values, strict=True)
    ]
    axes.errorbar(
        concentration.values if curve else names,
        closure["diffusivity"].values,
        closure["diffusivity_error"].values,
        fmt=".-" if curve else "o",
        capsize=2,
    )
    axes.set(xlabel=label(concentration) if curve else "", ylabel=label(closure["diffusivity"]))
    axes.set_ylim(bottom=0)
    axes.set_title("measured diffusivity")


def draw_run(run: Run) -> Figure:
    fields = run.fields
    last = fields.isel(time=-1)
    drawings: list[Callable[[Axes], None]]
    errors = [
        name
        for name in ("concentration_error", "concentration_grid_error")
        if name in last and np.isfinite(last[name].values).all()
    ]
    if "z" in fields.dims:
        drawings = [partial(draw_map, last, "concentration", axis) for axis in "zyx"]
        drawings += [partial(draw_map, last, name, "z") for name in errors]
    elif "y" in fields.dims:
        drawings = [partial(draw_map, last, name, None) for name in ("concentration", *errors)]
    else:
        drawings = [partial(draw_profiles, fields)]
    sides = [side for side in SIDES if fields[f"inflow_{side}"].values.any()]
    if sides and fields.sizes["time"] > 1:
        drawings.append(partial(draw_flows, fields, sides))
    if run.closure is not None:
        drawings.append(
            partial(draw_diffusivity, run.closure, float(fields["concentration_max"].max()))
        )
    figure, all_axes = panels(len(drawings))
    for draw, axes in zip(drawings, all_axes, strict=True):
        draw(axes)
    return figure
