"""Tasks of a Slurm step, ranks of MPI, and disks that misbehave."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from program import EXAMPLES, MPIRUN, ROOT, SLAB, assert_same, load, sets, wait_until

SWEEP = SLAB + '[sweep]\n"initial.concentration" = [1, 2, 3, 4]'
ENDLESS = sets("time.max_step=1e-9")
FAULTY_DISK = os.environ.get("FLUXWALK_FAULTY_DISK", str(ROOT / "build/tests/libfaulty_disk.so"))


def task(rank, step=0, **more):
    """The variables that srun sets without a process manager."""
    names = (
        "PROCID",
        "LOCALID",
        "STEP_NUM_TASKS",
        "NTASKS",
        "JOB_ID",
        "JOBID",
        "STEP_ID",
        "NODELIST",
    )
    values = (rank, rank, 3, 3, 77, 77, step, "node1")
    return {
        **os.environ,
        **{f"SLURM_{name}": str(value) for name, value in zip(names, values, strict=True)},
        **more,
    }


def faulty_disk(**settings):
    return {
        "LD_PRELOAD": FAULTY_DISK,
        **{f"FAULTY_DISK_{name}": str(value) for name, value in settings.items()},
    }


def ranks(fw, *commands):
    """Starts one rank for each command."""
    words = [word for command in commands for word in (":", "-n", "1", *fw.words(command))]
    return subprocess.run([*MPIRUN[:-1], *words[1:]], capture_output=True, text=True, timeout=120)


def completed(folder):
    return Path(folder, "sweep.csv").read_text().count(",complete,")


@pytest.mark.parametrize("rank", [0, 2])
def test_every_task_does_its_own_work(fw, rank):
    env = task(rank)
    assert "[grid]" in fw("check", fw.case(), env=env).stdout
    assert fw.json("flux", "case.toml", "--concentration", 1, env=env)["results"]
    fw("run", "case.toml", "-o", "task.h5", env=env)
    assert_same(load("task.h5"), fw.slab())
    fw("pack", "pores.tif", "--shape", "9,9", "--radius", 2, env=env)
    assert fw.json("tortuosity", "pores.tif", "--phase", 0, env=env)["results"]
    fw("sweep", fw.case(SWEEP), env=env)
    assert completed("case") == 4 and not list(Path().rglob("*.lock"))


@pytest.mark.unsanitized
def test_the_doctor_sees_any_task(fw):
    assert "passed" in fw("doctor", "--backend", "cpu", env=task(1)).stdout


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize("options", [(), ("--force",)])
def test_a_task_does_not_replace_the_work_of_another(fw, command, options):
    fw(command, fw.case(SWEEP), env=task(0))
    said = fw(command, "case.toml", *options, env=task(1), status=2).stderr
    assert "task 1 of 3" in said and "an output of its own" in said
    fw(command, "case.toml", "--force", env=task(0))
    fw(command, "case.toml", "--force", env=task(1, step=1))


def test_a_claim_from_another_machine_holds_for_its_step_alone(fw):
    Path("case.h5.lock").write_text("another-node 1 step 77.0// task 2\n")
    assert "in use" in fw("run", fw.case(), env=task(0), status=2).stderr
    fw("run", "case.toml", env=task(0, SLURM_RESTART_COUNT="1"))


def test_an_interactive_shell_sweeps_alone_and_the_steps_that_it_starts_share(fw, mpi):
    ours, theirs = pty.openpty()
    fw("sweep", fw.case(SWEEP), env=task(0, SLURM_PTY_PORT="1234", PMIX_RANK="0"), stdin=theirs)
    os.close(ours)
    os.close(theirs)
    as_srun = 'unset OMPI_COMM_WORLD_SIZE; SLURM_PTY_PORT=1234 SLURM_STEP_NUM_TASKS=2 exec "$@"'
    prefix = [*MPIRUN, "2", "sh", "-c", as_srun, "sh"]
    assert "rank 1" in fw("sweep", "case.toml", "-o", "shared", prefix=prefix).stderr
    assert completed("case") == completed("shared") == 4


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize("disk", [{}, faulty_disk(NO_LOCKS=1)], ids=["locks", "local locks"])
def test_tasks_at_one_output_are_refused_even_without_shared_locks(fw, command, disk):
    words = [command, fw.case(SWEEP), "-o", "out", "--force"]
    first = subprocess.Popen(fw.words([*words, *ENDLESS]), env=task(2, **disk))
    fw.started.append(first)
    wait_until(Path("out" if command == "run" else "out/point-0000.h5").exists)
    said = fw(*words, env=task(0, **disk), status=2).stderr
    assert "in use" in said and "task 0 of 3" in said
    first.kill()
    first.wait()
    fw(*words, env=task(0 if command == "run" else 2, **disk))


def test_ranks_share_a_sweep_only_with_those_of_their_folder(fw, mpi):
    Path("link").symlink_to("shared")
    other = ["sweep", fw.case(SWEEP), *sets("time.end=0.2"), "-o"]
    commands = [
        ["sweep", "case.toml", "-o", "link"],
        [*other, "own"],
        ["sweep", "case.toml", "-o", "./shared/"],
    ]
    done = ranks(fw, *commands)
    assert done.returncode == 0, done.stderr
    assert completed("shared") == completed("own") == 4 and "rank 2" in done.stderr
    assert (
        load("own/point-0003.h5")["time"][-1] == 0.2 == 2 * load("shared/point-0003.h5")["time"][-1]
    )

    done = ranks(fw, ["sweep", "case.toml", "-o", "both"], [*other, "both"])
    assert done.returncode == 2 and "different cases" in done.stderr
    assert not Path("both").exists()


def test_a_sweep_can_stay_out_of_mpi_beside_other_commands(fw, mpi):
    done = ranks(fw, ["run", fw.case(SWEEP)], ["sweep", "case.toml", "--no-mpi"])
    assert done.returncode == 0 and completed("case") == 4 and Path("case.h5").exists()


def test_every_rank_reports_a_sweep_that_failed(fw, mpi):
    case = fw.case(SLAB + '[sweep]\n"source.rate" = ["-1 - c"]')
    script = '"$@"; echo status $?'
    assert (
        fw("sweep", case, prefix=[*MPIRUN, "2", "sh", "-c", script, "sh"]).stdout.count("status 1")
        == 2
    )


@pytest.mark.parametrize("broken", [0, 1])
def test_a_rank_without_its_gpu_is_retired(fw, mpi, broken):
    commands = [["sweep", fw.case(SWEEP)], ["sweep", "case.toml"]]
    commands[broken] += ["--devices", 1000]
    done = ranks(fw, *commands)
    assert done.returncode == 0 and completed("case") == 4
    assert done.stderr.count(f"rank {broken} is retired") == 1


def test_the_example_script_passes_its_cpus_and_requeues_after_the_signal(fw):
    for name, status in (("srun", 128 + signal.SIGUSR1), ("scontrol", 0)):
        Path(name).write_text(f'#!/bin/sh\necho {name} "$@"\nexit {status}\n')
        Path(name).chmod(0o755)
    env = {"PATH": f"{Path.cwd()}:/usr/bin:/bin", "SLURM_CPUS_PER_TASK": "8", "SLURM_JOB_ID": "77"}
    done = subprocess.run(
        ["bash", EXAMPLES / "sweep.slurm", "my case.toml"], env=env, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [
        "srun --mpi=pmix --cpus-per-task=8 fluxwalk sweep my case.toml",
        "scontrol requeue 77",
    ]


@pytest.mark.unsanitized
def test_each_rename_is_followed_by_a_sync_of_its_folder(fw):
    log = Path("log").absolute()
    Path("results").mkdir()
    env = {**os.environ, **faulty_disk(LOG=log)}
    fw("run", fw.case(), "-o", "results/out.h5", "--checkpoint-every", 0, env=env)
    fw("sweep", fw.case(SWEEP), "--workers", 1, env=env)
    lines = log.read_text().splitlines()
    renames = [i for i, line in enumerate(lines) if line.startswith("rename")]
    assert {"out.h5", "out.h5.checkpoint", "sweep.csv"} <= {Path(lines[i]).name for i in renames}
    for i in renames:
        path = Path(lines[i].removeprefix("rename "))
        assert (lines[i - 1], lines[i + 1]) == (f"sync {path}.partial", f"sync {path.parent}")


@pytest.mark.unsanitized
def test_a_full_disk_in_the_final_copy_is_named_and_loses_nothing(fw):
    settings = sets("initial.concentration=x")
    env = {**os.environ, **faulty_disk(FULL="case.h5.partial")}
    said = fw("run", fw.case(), *settings, env=env, status=1).stderr
    assert "No space left on device" in said and "--resume" in said
    assert not Path("case.h5.partial").exists()
    assert "resuming at t = 0.1" in fw("run", "case.toml", *settings, "--resume").stderr
    assert_same(load("case.h5"), fw.slab("initial.concentration=x"))


def test_an_output_is_written_through_dangling_links(fw):
    Path("scratch").mkdir()
    Path("home").mkdir()
    names = ("out.h5", "out.csv", "pores.tif", "field.h5", "sweep")
    for name in names:
        Path(name).symlink_to(f"home/{name}")
        Path("home", name).symlink_to(f"../scratch/{name}")
    fw("run", fw.case(SWEEP), "-o", "out.h5")
    fw("export", "out.h5", "-o", "out.csv")
    fw("pack", "pores.tif", "--shape", "9,9", "--radius", 2)
    fw("tortuosity", "pores.tif", "--phase", 0, "--method", "grid", "--field", "field.h5")
    fw("sweep", "case.toml", "-o", "sweep")
    assert {path.name for path in Path("scratch").iterdir()} == set(names)
    assert all(Path(name).is_symlink() and Path("home", name).is_symlink() for name in names)
    Path("loop.h5").symlink_to("loop.h5")
    assert "symbolic links" in fw("run", "case.toml", "-o", "loop.h5", status=2).stderr
    Path("lost.h5").symlink_to("nowhere/out.h5")
    assert "nowhere/out.h5" in fw("run", "case.toml", "-o", "lost.h5", status=2).stderr


def test_leading_zeros_are_not_octal(fw):
    fw("pack", "padded.tif", "--shape", "010,09", "--radius", "02", "--seed", "010")
    fw("pack", "plain.tif", "--shape", "10,9", "--radius", 2, "--seed", 10)
    assert Path("padded.tif").read_bytes() == Path("plain.tif").read_bytes()
    padded, plain = (
        fw(
            "tortuosity",
            "plain.tif",
            "--csv",
            "--phase",
            f"{zero}0",
            "--seed",
            f"{zero}10",
            "--threads",
            f"{zero}10",
            "--crop",
            f"0:{zero}10,0:{zero}9",
        )
        for zero in ("0", "")
    )
    assert padded.stdout == plain.stdout and "10 threads" in padded.stderr
    for cells in ("010", "[010]"):
        assert re.search(
            r"cells = \[?10\b", fw("check", fw.case(), *sets(f"grid.cells={cells}")).stdout
        )
    padded, plain = (
        fw("tortuosity", "plain.tif", "--csv", "--grey", grey).stdout
        for grey in ("0255:010", "255:10")
    )
    assert padded == plain
