"""The GPU gives the CPU's bits."""

import pytest
from program import EXAMPLES, assert_same, load
from test_resume import CASES, interrupt

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in EXAMPLES.glob("*.toml")} - {"single-box"})
)
def test_examples_on_one_device_and_on_three(fw, name):
    on_cpu = fw.example(name)
    for devices in ("0", "0,0,0"):
        on_gpu = fw.example(name, options=("--devices", devices))
        assert on_gpu["attrs"]["backend"] == "cuda"
        assert_same(on_gpu, on_cpu)


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_back_end(fw, first, second):
    # Enough faces that the GPU starts each step's boxes ahead.
    words = [*CASES["free"], "--set", "grid.cells=5000", "--set", "time.max_step=5e-4"]
    fw("run", *words, "-o", "whole.h5", "--backend", "cuda")
    interrupt(fw, [*words, "--backend", first], after=2)
    assert "resuming" in fw("run", *words, "-o", "out.h5", "--resume", "--backend", second).stderr
    assert_same(load("out.h5"), load("whole.h5"))
