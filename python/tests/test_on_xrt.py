"""The real XRT library, over the stand-in for the NPU's kernel device."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.rig

OPENING = """
import os, signal, sys, threading
import numpy as np, npu_matmul
mm = npu_matmul.Matmul(*sys.argv[1:], device="npu", force=True)
random = lambda *shape: np.random.default_rng(shape).integers(-99, 99, shape, np.int16)
"""


@pytest.fixture
def on_xrt(design, tmp_path):
    def run(script, fault=""):
        line = [Path(os.environ["NPU_MATMUL_RIG"], "run"), sys.executable, "-c", OPENING + script]
        variables = os.environ | {"STANDIN_FOLDER": str(tmp_path), "STANDIN_FAULT": fault}
        subprocess.run([*line, *design()], env=variables, check=True, timeout=120)
        return (tmp_path / "journal.txt").read_text()

    return run


def test_bound_operands_have_buffers_of_their_own(on_xrt):
    journal = on_xrt("""
a, weights = random(40, 150), [random(150, n) for n in (70, 20, 32)]
layers = [mm.bind(b) for b in weights]
for layer, b in zip(layers * 2, weights * 2):
    assert np.array_equal(layer(a), a.astype(np.int32) @ b)
    assert np.array_equal(mm(a, a.T), a.astype(np.int32) @ a.T)
assert mm.device == "npu"
layers[0](a)
del mm, layer, layers
""")
    assert "close buffers=0 contexts=0" in journal


def test_ctrl_c_leaves_a_launch_that_does_not_end(on_xrt):
    script = """
layer = mm.bind(random(4, 4))
try:
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    layer(random(4, 4))
    sys.exit("not interrupted")
except KeyboardInterrupt:
    del layer
try:
    mm(random(4, 4), random(4, 4))
    sys.exit("the device was still busy")
except npu_matmul.NpuError as error:
    assert "has not ended" in str(error), error
"""
    on_xrt(script, fault="stall=60000")
