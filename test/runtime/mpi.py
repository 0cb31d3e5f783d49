"""Starts ranks on this machine, which talk through shared memory and the loopback interface."""

import shutil

import pytest

from conftest import BUILD

MPIRUN = ["mpirun", "-n", "2", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none"]
MPIRUN += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "plm", "isolated"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo", "--mca", "btl_vader_single_copy_mechanism", "none"]

needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and (BUILD / "bin/doppio-run-mpi.so").exists()),
    reason="doppio was built without Open MPI",
)
