import os
import shutil

import pytest
from program import Program


@pytest.fixture
def fw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = Program()
    yield program
    program.stop_all()


@pytest.fixture(scope="session")
def doctor():
    """The report of `fluxwalk doctor`, whose self-test is too slow to repeat for every test."""
    return Program().json("doctor")


@pytest.fixture
def gpu(doctor):
    if problem := doctor["cuda_problem"]:
        pytest.skip(problem)


@pytest.fixture
def mpi(doctor):
    if not doctor["mpi"] or not shutil.which("mpirun"):
        pytest.skip("this build has no MPI")


def pytest_runtest_setup(item):
    if item.get_closest_marker("unsanitized") and os.environ.get("FLUXWALK_SANITIZE"):
        pytest.skip("not under the sanitizers")
