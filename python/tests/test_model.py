"""A linear layer of a real model, from Python and from the command line."""

import json

import numpy as np
import pytest
from ml_dtypes import bfloat16

import npu_matmul

pytestmark = [pytest.mark.model, pytest.mark.filterwarnings("ignore::npu_matmul.NpuWarning")]

LAYER = "encoder.layer.0.intermediate.dense.weight"
DESIGN = "-M 256 -K 256 -N 512"


@pytest.fixture(scope="module")
def model():
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    return path, load_file(path)


@pytest.mark.parametrize("target", ["bf16", "f32"])
@pytest.mark.parametrize("rows", [1, 7, 300])
def test_a_layer_of_minilm(command, design, model, rows, target):
    path, tensors = model
    files = design("bf16", target, DESIGN)
    weight = tensors[LAYER].astype(bfloat16)
    x = tensors["embeddings.word_embeddings.weight"][2000 : 2000 + rows].astype(bfloat16)
    mm = npu_matmul.Matmul(*files)
    y = mm.bind(weight.T)(x)
    assert mm.usage.launches == (12 if rows == 300 else 6)
    npu_matmul.testing.assert_product(x, weight.T, y, design=mm)
    npu_matmul.testing.assert_product(x, weight.T, y)

    a, b, c = (array.astype(np.float64) for array in (x, weight.T, y))
    # A bf16 C is narrowed after each of the six k-tiles, and once on the host.
    share = 7 * 2.0**-7 if target == "bf16" else 384 * 2.0**-23
    assert np.all(abs(c - a @ b) <= share * (abs(a) @ abs(b)))
    assert np.linalg.norm(c - a @ b) <= share / 3 * np.linalg.norm(a @ b)

    np.save("x.npy", x)
    operands = f"--a x.npy --b {path}:{LAYER} --b-transposed"
    ran = command(f"-x {files[0]} -i {files[1]} --fit {operands} --save out --json -")
    record = json.loads(ran.stdout)
    assert (record["verdict"], record["fit"]["launches"]) == ("pass", mm.usage.launches)
    assert np.array_equal(np.load("out/c.npy"), c)
