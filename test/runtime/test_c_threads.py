"""How an instance shares out its work, on its own threads or on the application's."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from benchmarks.crowd import Crowd
from c_interface import Failure, Instance, Model, ParallelFor, copy_of
from conftest import ROOT, execute
from stand_ins import build_application, build_library


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Model:
    return Model(build_library(tmp_path_factory.mktemp("threads") / "toy.so", "toy.c"))


def spread(instance: Instance, tasks: int, grain: int = 1, meet: int = 0) -> set[int]:
    """Checks that each task ran once, and returns the threads that ran them."""
    visits = instance.run("spread", np.empty(tasks, "u1"), np.array(grain), np.array(meet))
    assert (visits == 1).all()
    return set(copy_of(instance.held(1)).tolist())


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_each_task_runs_once(model: Model, threads: int) -> None:
    instance = model.instance(num_threads=threads)
    for tasks in [*range(40), 1000, 100_003]:
        for grain in [1, 3, 64]:
            assert len(spread(instance, tasks, grain)) <= threads


def test_all_threads_work_at_once(model: Model) -> None:
    assert len(spread(model.instance(num_threads=4), 100, meet=4)) == 4


def test_less_than_two_grains_stay_with_the_caller(model: Model) -> None:
    assert spread(model.instance(num_threads=4), 99, grain=50) == {threading.get_native_id()}


@pytest.mark.parametrize("tasks", [0, 2**31, 2**40 + 1, 2**63 - 1])
def test_nested_regions_cover_any_count(model: Model, tasks: int) -> None:
    assert model.instance(num_threads=3).run("count", np.array(tasks)) == tasks


def test_instances_run_concurrently(model: Model) -> None:
    def serve(tasks: int) -> None:
        instance = model.instance(num_threads=2)
        for _ in range(300):
            spread(instance, tasks)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(serve, range(1000, 1006)))


def test_eight_threads_get_right_results_in_flat_memory(tmp_path: Path) -> None:
    """A leak of one byte a call would show in the heap, and one of eleven anywhere."""
    crowd = Crowd(tmp_path, width=96, rows=24)
    for workers in [1, 2]:
        measured = crowd.measure(threads=8, workers=workers, calls=100_000)
        assert measured.heap_bytes_grown < 50_000 and measured.resident_bytes_grown < 2**20


def test_the_application_can_supply_the_threads(model: Model) -> None:
    counts = []

    def backwards(_: int, task: Any, context: int, count: int) -> None:
        counts.append(count)
        for index in reversed(range(count)):
            task(context, index)

    callback = ParallelFor(backwards)
    instance = model.instance(num_threads=5, parallel_for=callback)
    assert spread(instance, 1000) == {threading.get_native_id()}
    assert counts == [5]


def test_an_instance_in_use_is_busy(model: Model) -> None:
    failures: list[str] = []

    def intrude(_: int, task: Any, context: int, count: int) -> None:
        try:
            instance.held(0)
        except Failure as failure:
            failures.append(str(failure))
        for index in range(count):
            task(context, index)

    callback = ParallelFor(intrude)
    instance = model.instance(num_threads=2, parallel_for=callback)
    spread(instance, 10)
    assert failures == ["BUSY: another call is using the instance; give each thread its own"]


def test_the_default_respects_affinity(model: Model) -> None:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert spread(model.instance(), 1_000_000) == {threading.get_native_id()}
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.fixture(scope="module")
def quota_program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    output = tmp_path_factory.mktemp("quota") / "quota"
    return build_application(output, "quota.c", ROOT / "runtime/cpu_count.c")


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n"}, 2**31 - 1),
        ("0::/a/b\n", {"a/b/cpu.max": "800000 100000\n", "a/cpu.max": "350000 100000\n"}, 3),
        ("0::/of/the/host\n", {"cpu.max": "20000 100000\n"}, 1),
        (
            "5:cpuset:/b\n4:cpu,cpuacct:/a\n",
            {"cpu/a/cpu.cfs_quota_us": "200000\n", "cpu/a/cpu.cfs_period_us": "50000\n"},
            4,
        ),
        ("4:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1\n"}, 2**31 - 1),
        ("nonsense", {}, 2**31 - 1),
    ],
)
def test_the_tightest_cgroup_quota_counts(
    quota_program: Path, tmp_path: Path, membership: str, files: dict[str, str], cpus: int
) -> None:
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert int(execute(quota_program, tmp_path / "membership", tmp_path)) == cpus
