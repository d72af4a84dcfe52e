"""Each piece of work here would take minutes or hours, unless it is interrupted. SIGINT
comes from a Python thread, which cannot run unless the work has released the GIL."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import npu_matmul


def interrupted(work):
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work()


def test_a_product_stops_and_the_design_still_works(design):
    mm, one = npu_matmul.Matmul(*design()), np.ones((1, 1), np.int16)
    endless = np.broadcast_to(one, (1, 1 << 40))
    interrupted(lambda: mm(endless, endless.T))
    assert mm(one, one) == 1


def test_a_run_stops(design):
    interrupted(lambda: npu_matmul.run(*design("i16", "i32", "-M 512"), iters=10_000_000))


def test_the_command_stops_with_its_report(design, program, tmp_path):
    xclbin, insts = design()
    line = [program, "-x", xclbin, "-i", insts, "--iters", "10000000", "--json", "run.json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert "interrupted" in (tmp_path / "run.json").read_text()


def heard_throughout(work):
    """Pending signals merge into one, so work that listens only as it starts and ends finishes."""
    beats = itertools.count(1)

    def beat(*_):
        if next(beats) == 6:
            raise TimeoutError

    before = signal.signal(signal.SIGALRM, beat)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        with pytest.raises(TimeoutError):
            work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_one_long_launch_stops_half_way(design):
    files, one = design("i16", "i32", "-M 4096 -K 4096 -N 4096"), np.ones((1, 1), np.int16)
    mm = npu_matmul.Matmul(*files, cores="execute")
    heard_throughout(lambda: mm(one, one))


def test_a_verdict_stops():
    # In a process of its own, which must end cleanly although the verdict goes on behind it.
    script = """
import numpy as np, npu_matmul
from test_interrupts import heard_throughout
a = np.broadcast_to(np.int16(0), (1 << 24, 8, 8))
heard_throughout(lambda: npu_matmul.check(a, a, a))
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
