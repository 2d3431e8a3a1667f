"""The GPU gives the CPU's bits."""

import pytest
from program import BENCH, EXAMPLES, assert_same, load, sets
from test_resume import CASES, interrupt

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in EXAMPLES.glob("*.toml")} - {"single-box"})
)
def test_examples_on_one_device_and_on_three(fw, name):
    on_cpu = fw.example(name)
    for devices, fields in (("0", "cpu"), ("0", "cuda"), ("0,0,0", "cuda")):
        on_gpu = fw.example(name, options=("--devices", devices, "--solver-backend", fields))
        assert (on_gpu["attrs"]["backend"], on_gpu["attrs"]["solver_backend"]) == ("cuda", fields)
        assert_same(on_gpu, on_cpu)


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_back_end(fw, first, second):
    words = [*CASES["free"], "--set", "grid.cells=5000", "--set", "time.max_step=5e-4"]
    fw("run", *words, "-o", "whole.h5", "--backend", "cuda")
    interrupt(fw, [*words, "--backend", first], after=2)
    assert "resuming" in fw("run", *words, "-o", "out.h5", "--resume", "--backend", second).stderr
    assert_same(load("out.h5"), load("whole.h5"))


@pytest.mark.parametrize(
    "settings", [(), ("grid.cells=[33,30,27]", "time={end=0.05,frames=2}")], ids=["steady", "time"]
)
def test_a_large_grid_has_its_fields_on_the_gpu(fw, settings):
    on_gpu = fw.run(BENCH / "cube-3d.toml", *settings, options=("--backend", "auto"))
    assert on_gpu["attrs"]["solver_backend"] == "cuda"
    assert_same(on_gpu, fw.run(BENCH / "cube-3d.toml", *settings))


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_fields_move_between_back_ends_in_a_checkpoint(fw, first, second):
    words = [*CASES["sheet"], *sets("grid.cells=[96,64]")]
    fw("run", *words, "-o", "whole.h5", "--backend", "cuda")
    interrupt(fw, [*words, "--backend", first], after=2)
    assert "resuming" in fw("run", *words, "-o", "out.h5", "--resume", "--backend", second).stderr
    assert_same(load("out.h5"), load("whole.h5"))
