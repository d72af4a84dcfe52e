import json
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import numpy as np
import pytest

import npu_matmul


def test_a_run_returns_the_commands_record_and_prints_nothing(design, command, capfd):
    xclbin, insts = design()
    record = npu_matmul.run(xclbin, insts, iters=3, M=32, force=False, json=Path("run.json"))
    assert capfd.readouterr() == ("", "")
    assert (record["verdict"], len(record["results"][0]["samples_us"])) == ("pass", 3)
    assert record == json.loads(Path("run.json").read_text())
    again = json.loads(command(record["command"].split(" ", 1)[1] + " --json -").stdout)
    assert again.keys() == record.keys()
    assert again["problem"] == record["problem"]


def test_keywords_are_flags(design):
    assert npu_matmul.run(*design(), verify=False)["verdict"] == "unverified"
    assert npu_matmul.run(*design(), fit=True, M=33, b_col_maj=False)["fit"]["launches"] == 2
    with pytest.raises(ValueError, match=r"(?s)--iter\b.*--iters"):
        npu_matmul.run(*design(), iter=3)
    with pytest.raises(ValueError, match="not ndarray"):
        npu_matmul.run(*design(), b=np.ones(3))
    with pytest.raises(FileNotFoundError):
        npu_matmul.run(*design(), b="absent.npz:w")


def test_a_wrong_product_is_a_verdict_and_a_hang_an_exception(design):
    record = npu_matmul.run(*design(), inject="zeros")
    assert record["verdict"] == "fail"
    assert "--inject=zeros" in record["reproduce"]
    with pytest.raises(npu_matmul.DeviceError) as caught:
        npu_matmul.run(*design(), inject="state=8")
    assert caught.value.record["unfinished"]["state"] == 8


def test_a_runs_warnings_are_pythons(design):
    np.savez_compressed("w.npz", w=np.random.default_rng(0).normal(size=(64, 32)))
    with pytest.warns(npu_matmul.NpuWarning) as caught:
        npu_matmul.run(*design("bf16", "f32"), b="w.npz:w")
    assert "rounded to the nearest bf16" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_a_launch_on_raw_buffers(design, small):
    a, b = small(32, 64), small(32, 64).T
    outputs = npu_matmul.launch(*design(), {0: a.tobytes(), 1: b})
    assert list(outputs) == [2]
    assert np.array_equal(outputs[2].view(np.int32).reshape(32, 32), a.astype(np.int32) @ b)
    for inputs in [{0: a}, {0: a, 1: b[1:]}, {0: a, 1: b, 9: b}, {-1: a}, {0: [1]}, 7]:
        with pytest.raises(ValueError):
            npu_matmul.launch(*design(), inputs)


def test_the_package_is_whole(command):
    assert npu_matmul.__version__ in command("--version").stdout
    assert "Usage: npu-matmul" in command("--nonsense", code=2).stderr
    needs = {text.split(">")[0].replace("-", "_") for text in metadata.requires("npu-matmul")}
    assert needs == {"numpy", "ml_dtypes"}
    for name in ["py.typed", "_native.pyi"]:
        assert (resources.files("npu_matmul") / name).is_file()
    assert all(hasattr(npu_matmul, name) for name in npu_matmul.__all__)


def test_the_command_starts_without_numpy():
    script = "import sys, npu_matmul.__main__; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
