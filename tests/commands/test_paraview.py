"""VTK's reader shows every finished frame of a result, and no number for any other."""

import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import STEADY, load, sets, wait_until
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOHDF import vtkHDFReader

GRIDS = {
    "line": "grid={cells=[5],length=[1]}",
    "sheet": "grid={cells=[5,4],length=[1,2]}",
    "strip": "grid={cells=[5,1],length=[1,2]}",
    "box": "grid={cells=[5,4,3],length=[1,2,3]}",
    "graded": "grid={x=[0,0.1,0.3,1],y=[0,1,3]}",
}
each_grid = pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)


def shown(path, name="concentration"):
    """The values at each time that ParaView would offer."""
    reader = vtkHDFReader()
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    offered = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    frames = {}
    for time in offered or [0]:
        reader.UpdateTimeStep(time)
        frames[time] = vtk_to_numpy(
            reader.GetOutputDataObject(0).GetCellData().GetArray(name)
        ).copy()
    return frames


def assert_shows_finished_frames(path, count, awaited=()):
    result = load(path)
    assert np.isfinite(result["time"]).sum() == count
    for name in ("concentration", "concentration_error", "concentration_grid_error"):
        frames = shown(path, name)
        assert list(frames) == [*result["time"][:count], *awaited]
        assert all(np.isnan(frames[time]).all() for time in awaited)
        for values, expected in zip(frames.values(), result[name][:count], strict=False):
            np.testing.assert_array_equal(values, expected.ravel())
    assert result["concentration"][count - 1].min() > 0


@each_grid
def test_a_steady_result(fw, grid):
    fw.slab(grid, STEADY, "boundary={x_min={value=1},x_max={value=2}}")
    assert_shows_finished_frames("out.h5", 1)


@each_grid
@pytest.mark.parametrize(("sink", "finished"), [(-300, 1), (-70, 2), (-22, 5)])
def test_a_run_that_failed(fw, grid, sink, finished):
    fw.slab(
        grid, "initial.concentration=1+0.01*x", f"source.rate={sink}", "time.frames=10", status=1
    )
    assert_shows_finished_frames("out.h5", finished)


@each_grid
def test_before_the_first_frame_there_is_nothing_to_see(fw, grid):
    fw.slab(grid, STEADY, "source.rate=1", status=1)
    assert np.isnan(list(shown("out.h5").values())).all()


@pytest.mark.parametrize("grid", ["sheet", "graded"])
def test_a_run_that_is_stopped_resumed_and_killed(fw, grid):
    times = "time={end=1,times=[1e-7,2e-7,0.5,1],max_step=1e-8}"
    words = ["run", fw.case(), "--resume", *sets(GRIDS[grid], "initial.concentration=1+x", times)]

    def has_steps(times):
        if not Path("case.h5").exists():
            return False
        with h5py.File("case.h5", locking=False) as file:
            steps = file["VTKHDF/Steps"]
            return list(steps["Values"]) == times and len(set(steps["FrameOffsets"])) == 4

    for ending, awaited in ((signal.SIGTERM, ()), (signal.SIGKILL, (0.5, 1))):
        running = fw.start(*words)
        wait_until(lambda: has_steps([0, 1e-7, 2e-7, 0.5, 1]))
        assert_shows_finished_frames("case.h5", 3, awaited=(0.5, 1))
        running.send_signal(ending)
        running.wait()
        assert_shows_finished_frames("case.h5", 3, awaited)


def test_a_run_that_stops_early(fw):
    result = fw.slab(
        "initial.concentration=1",
        "source.rate=10",
        "time.stop=concentration_mean>1.25",
        "time.frames=10",
    )
    assert result["attrs"]["stopped"] == 1
    assert_shows_finished_frames("out.h5", len(result["time"]))
