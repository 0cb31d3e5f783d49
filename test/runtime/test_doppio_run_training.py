"""doppio-run on data sets: batches, checkpoints, interrupts and ranks."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.numpy

from c_interface import Array
from conftest import BUILD, ROOT, execute
from mpi import MPIRUN, needs_mpi
from stand_ins import build_application, build_library

RUNNER = BUILD / "bin/doppio-run"

# A sum of these tells which of them it has.
LABELS = 2 ** np.arange(14)


@pytest.fixture(autouse=True)
def in_folder_with_data(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    save_data()


@pytest.fixture(scope="module")
def learner(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_library(tmp_path_factory.mktemp("learner") / "l.so", "learner.c")


@pytest.fixture(scope="module")
def parallel(learner: Path) -> Path:
    return build_library(learner.with_name("parallel.so"), "learner.c", PARALLEL=1)


def save_data(**changes: Array) -> None:
    arrays = {"x": np.stack([2 * LABELS] * 2).astype("f4"), "scale": np.float32(0.5)}
    np.savez("data.npz", **(arrays | {"labels": LABELS} | changes))


def command(library: Path, flags: str, ranks: int = 1) -> list[str | Path]:
    return [*(MPIRUN if ranks == 2 else []), RUNNER, library, "--inputs=data.npz", *flags.split()]


def run(library: Path, flags: str, status: int = 0, ranks: int = 1, **more: Any) -> Any:
    words = command(library, flags, ranks)
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False, **more)
    assert done.returncode == status, done.stderr
    return done


def state(path: str = "state") -> dict[str, Array]:
    return safetensors.numpy.load_file(path)


def batches(library: Path, flags: str, ranks: int = 1) -> list[list[int]]:
    """The samples of each step."""
    run(library, flags + " --save state", ranks=ranks)
    sums = state()["sums"][: state()["optimizer.step"]]
    return [np.flatnonzero(int(total) & LABELS).tolist() for total in sums]


# ---- Batches -------------------------------------------------------------------------------------


def test_an_epoch_prints_a_line_and_leaves_out_the_remainder(learner: Path) -> None:
    done = run(learner, "--epochs 2 --batch-size 4 --no-shuffle --outputs out.npz")
    line = r"epoch {}/2: loss 341\.25, 3 steps, \S+ s, \d+ samples/s\n"
    assert re.fullmatch(line.format(1) + line.format(2), done.stdout)
    assert done.stderr.endswith("leaves out 2 of 14 samples, which do not fill a batch of 4\n")
    assert np.load("out.npz")["seen"].tolist() == LABELS[8:12].tolist()


def test_each_epoch_and_seed_has_its_own_order(learner: Path) -> None:
    steps = batches(learner, "--epochs 2 --batch-size 2")
    first, second = sum(steps[:7], []), sum(steps[7:], [])
    assert sorted(first) == sorted(second) == list(range(14))
    assert sorted(first) != first != second
    assert batches(learner, "--epochs 2 --batch-size 2 --seed 0") == steps
    assert batches(learner, "--epochs 2 --batch-size 2 --seed 5") != steps
    assert state()["random.seed"] == 5


def test_a_fixed_batch_size_is_the_default() -> None:
    fixed = build_library(Path("fixed.so").absolute(), "learner.c", BATCH=5)
    assert batches(fixed, "--epochs 1 --no-shuffle") == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert "takes only batches of 5" in run(fixed, "--batch-size 4", status=2).stderr


def read_to_the_end(terminal: int) -> str:
    """A terminal hands its text over in pieces, and ends it with EIO."""
    text = b""
    with open(terminal, "rb", buffering=0) as stream, contextlib.suppress(OSError):
        while piece := stream.read(4096):
            text += piece
    return text.decode()


def test_a_terminal_shows_the_loss_in_a_bar(learner: Path) -> None:
    terminal, device = pty.openpty()
    words = command(learner, "--batch-size 2 --no-shuffle")
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=device, check=True)
    os.close(device)
    shown = read_to_the_end(terminal)
    assert re.match(r"\repoch 1/1 \[#+\.+\] 1/7  loss 1\.500  \d+:\d\d left", shown)
    assert shown.endswith("\r\x1b[K")


@pytest.mark.parametrize(
    ("changes", "flags", "status", "message"),
    [
        ({}, "--epochs 1", 1, "data.npz: error: there are 14 samples, but one batch takes 32"),
        ({"labels": LABELS[1:]}, "--batch-size 2", 1, "'x' has 14 samples, but array 'labels' has"),
        ({"x": np.zeros(14, "f4")}, "--batch-size 2", 1, "'x' is f32[14], but must have rank 2"),
        ({"labels": LABELS % 2**13}, "--batch-size 2", 1, "a sample has the wrong label"),
        ({}, "--batch-size 2 --load data.npz", 2, "--inputs and --load are the same file"),
        ({}, "--batch-size 2 --save no/state", 1, "no/state: error: cannot write the file"),
        ({}, "--batch-size 2 --outputs no/out", 1, "no/out: error: cannot write the file"),
        ({}, "--epochs 1 --entry run", 2, "entry 'run' does not train"),
        ({}, "--epochs 1 --repeat 2", 2, "--repeat passes the arrays whole"),
        ({}, "--lr -1", 2, "--lr takes a number that is not negative"),
        ({}, "--lr nan", 2, "--lr takes a number that is not negative"),
    ],
)
def test_a_failure_is_explained_and_saves_nothing(
    learner: Path, changes: dict[str, Array], flags: str, status: int, message: str
) -> None:
    save_data(**changes)
    done = run(learner, "--save state " + flags, status)
    assert message in done.stderr
    assert (done.stdout, list(Path().iterdir())) == ("", [Path("data.npz")])


def test_a_library_that_cannot_train_is_refused() -> None:
    echo = build_library(Path("echo.so"), "echo.c", NAME='"x"', CODE=2, BITS=32, RANK=2)
    assert "nothing to train" in run(echo, "--epochs 1", status=2).stderr
    assert "--lr needs a library" in run(echo, "--lr 1", status=2).stderr


# ---- Checkpoints ---------------------------------------------------------------------------------


@pytest.mark.parametrize("stop", [2, 4, 7])
def test_resuming_goes_on_from_the_same_sample(learner: Path, stop: int) -> None:
    run(learner, "--epochs 3 --batch-size 3 --save whole")
    run(learner, f"--steps {stop} --batch-size 3 --save state")
    resumed = run(learner, "--epochs 3 --batch-size 3 --resume state --save state").stdout
    assert Path("state").read_bytes() == Path("whole").read_bytes()
    assert resumed.startswith(f"epoch {stop // 4 + 1}/3: ")
    assert (f"steps {stop % 4 + 1} to 4 of 4" in resumed) == (stop % 4 > 0)
    assert "nothing is left" in run(learner, "--epochs 3 --batch-size 3 --resume state").stderr


def test_plain_calls_load_and_save(learner: Path) -> None:
    run(learner, "--repeat 3 --lr 0.25 --save state")
    run(learner, "--load state --save state")
    assert state()["optimizer.learning_rate"] == 0.25
    assert run(learner, "--load state --entry run").stdout == "step: i64[] = 4\n"


def test_a_negative_count_of_steps_is_refused(learner: Path) -> None:
    run(learner, "--save state")
    safetensors.numpy.save_file(state() | {"optimizer.step": np.array(-5)}, "state")
    assert "must not be negative" in run(learner, "--batch-size 2 --load state", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_though_the_reader_is_gone(learner: Path, number: int) -> None:
    words = command(learner, "--epochs 1000000000 --batch-size 2 --save state")
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        process.stdout.close()
        process.send_signal(number)
        assert process.wait(60) == -number
    assert state()["optimizer.step"] >= 7


def test_a_benchmark_reports_the_working_memory(learner: Path) -> None:
    assert json.loads(run(learner, "--json").stdout)["arena_bytes"] == 640


# ---- Ranks ---------------------------------------------------------------------------------------


def test_alone_it_is_one_rank(learner: Path, parallel: Path) -> None:
    assert batches(parallel, "--batch-size 4") == batches(learner, "--batch-size 4")


def test_only_a_launcher_makes_it_look_for_mpi(parallel: Path) -> None:
    words = [shutil.copy(RUNNER, Path.cwd()), *command(parallel, "")[1:]]
    execute(*words)
    launched = {"OMPI_COMM_WORLD_SIZE": "2"}
    done = subprocess.run(words, env=launched, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "cannot use MPI" in done.stderr


@needs_mpi
def test_two_ranks_share_each_batch_and_differ_in_their_seeds(parallel: Path) -> None:
    alone = batches(parallel, "--epochs 2 --batch-size 4")
    run(parallel, "--steps 2 --batch-size 2 --seed 0 --save state", ranks=2)
    assert batches(parallel, "--epochs 2 --batch-size 2 --load state", ranks=2) == alone
    assert state()["random.seed"] == 0
    assert state()["spread"] != 0


@needs_mpi
def test_only_the_first_rank_prints(parallel: Path) -> None:
    done = run(parallel, "--batch-size 2 --no-shuffle", ranks=2)
    assert re.fullmatch(r"epoch 1/1: loss 341\.25, 3 steps, .*\n", done.stdout)
    assert done.stderr.count("leaves out") == 1
    assert json.loads(run(parallel, "--json", ranks=2).stdout)["calls"] > 0


@needs_mpi
def test_ranks_need_a_data_parallel_library(learner: Path) -> None:
    assert "--data-parallel" in run(learner, "--batch-size 2", status=1, ranks=2).stderr


@needs_mpi
def test_one_ranks_failure_ends_all(parallel: Path) -> None:
    save_data(labels=np.where(LABELS == 8, 0, LABELS))
    done = run(parallel, "--batch-size 2 --no-shuffle --save state", status=1, ranks=2)
    assert "a sample has the wrong label" in done.stderr
    assert not Path("state").exists()


@needs_mpi
def test_interrupting_mpirun_saves(parallel: Path) -> None:
    labels = np.ones(200_000, "i8")
    save_data(x=np.stack([2 * labels] * 2).astype("f4"), labels=labels)
    words = command(parallel, "--epochs 1000000000 --batch-size 1000 --save state", ranks=2)
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert state()["optimizer.step"] >= 100


@needs_mpi
def test_the_manuals_example_sums_over_mpi(parallel: Path) -> None:
    manual = (ROOT / "docs/embedding.md").read_text()
    setup = manual.split("## Data parallelism")[1].split("```c\n")[1].split("```")[0]
    Path("main.c").write_text(
        """#include "runtime/include/doppio_mpi.h"
        #define net_model doppio_get_model
        int main(int argc, char **argv) {
          doppio_instance *instance;
          doppio_error error;"""
        + setup
        + """float x[] = {3, 3}, scale = 1;
          double sums[64];
          int64_t label = 3, sizes[] = {2, 1, 64};
          doppio_tensor inputs[] = {doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes),
                                    doppio_dense_tensor(&scale, DOPPIO_FLOAT, 32, 0, NULL),
                                    doppio_dense_tensor(&label, DOPPIO_INT, 64, 1, sizes + 1)};
          doppio_tensor state = doppio_dense_tensor(sums, DOPPIO_FLOAT, 64, 1, sizes + 2);
          status = status || doppio_run(instance, "train", inputs, 3, NULL, 0, &error) ||
                   doppio_read_state(instance, "sums", &state, &error);
          MPI_Finalize();
          return status || sums[0] != 6;
        }"""
    )
    flags = [
        *execute("mpicc", "--showme:compile").split(),
        *execute("mpicc", "--showme:link").split(),
    ]
    build_application(Path("main"), str(Path("main.c").absolute()), parallel, *flags)
    execute(*MPIRUN, "./main")
