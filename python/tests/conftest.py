import functools
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SMALL = "--family single-core -M 32 -K 64 -N 32 --tile 16,32,32"


@pytest.fixture(autouse=True)
def on_the_simulator(monkeypatch, tmp_path):
    monkeypatch.setenv("NPU_MATMUL_DEVICE", "sim")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def program():
    """The command that the wheel installed."""
    return Path(sys.executable).with_name("npu-matmul")


@pytest.fixture(scope="session")
def command(program):
    def run(line, code=0):
        ran = subprocess.run(
            [program, *shlex.split(line)], capture_output=True, text=True, check=False
        )
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran

    return run


@pytest.fixture(scope="session")
def design(command, tmp_path_factory):
    """Generates a design, by default of 32x64x32, and returns its two files."""

    @functools.cache
    def generate(source="i16", target="i32", flags=SMALL):
        folder = tmp_path_factory.mktemp("design")
        command(f"generate --out {folder} --dtype-in {source} --dtype-out {target} {flags}")
        return folder / "final.xclbin", folder / "insts.txt"

    return generate


@pytest.fixture
def random():
    """Makes arrays: whole numbers over all of an integer type, or normal floats."""
    generator = np.random.default_rng(1)

    def make(*shape, dtype=np.int16):
        if np.issubdtype(dtype, np.integer):
            return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        return generator.standard_normal(shape).astype(dtype)

    return make


@pytest.fixture
def small(random):
    """Makes int16 arrays whose sums of products do not wrap."""
    return lambda *shape: random(*shape) >> 8


@pytest.fixture
def shell(program, monkeypatch):
    """Runs a script with this environment's programs on the path, and returns what it printed."""
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    return lambda script: subprocess.check_output(["sh", "-ec", script], text=True)
