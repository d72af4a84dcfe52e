import numpy as np
import pytest

import npu_matmul

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(1)
    return torch


@pytest.mark.filterwarnings("ignore::npu_matmul.NpuWarning")
@pytest.mark.parametrize(("target", "name"), [("bf16", "bfloat16"), ("f32", "float32")])
def test_a_linear_layer(design, torch, target, name):
    mm = npu_matmul.Matmul(*design("bf16", target))
    linear = torch.nn.Linear(100, 40, bias=False, dtype=torch.bfloat16)
    x = torch.randn(2, 7, 100, dtype=torch.bfloat16, requires_grad=True)
    y = mm.bind(linear.weight.T)(x)
    assert (type(y), y.dtype, y.shape) == (torch.Tensor, getattr(torch, name), (2, 7, 40))
    torch.testing.assert_close(y.float(), linear(x).float(), atol=0.03, rtol=0.02)
    assert torch.equal(y, mm(x, linear.weight.T))
    npu_matmul.testing.assert_product(x, linear.weight.T, y)


def test_the_result_is_of_the_kind_of_a(design, torch, small):
    mm, a = npu_matmul.Matmul(*design()), small(5, 5)
    assert type(mm(a, torch.from_numpy(a))) is np.ndarray
    c = mm(torch.from_numpy(a)[::2], a)
    assert torch.equal(c, torch.from_numpy(a[::2].astype(np.int32) @ a))


def test_other_tensors_are_refused(design, torch):
    mm, ones = npu_matmul.Matmul(*design("bf16", "f32")), torch.ones(4, 4, dtype=torch.bfloat16)
    for a, message in [
        (ones.float(), r"a.to\(torch.bfloat16\)"),
        (ones.to("meta"), "is on meta"),
        (ones.to_sparse(), "dense"),
        (ones.to(torch.float8_e5m2), "Float8"),
    ]:
        with pytest.raises(ValueError, match=message):
            mm(a, ones)


@pytest.mark.parametrize("zipped", [True, False])
def test_the_line_that_converts_a_pt_file_works(command, design, torch, zipped, shell):
    weight = torch.randn(32, 64, dtype=torch.bfloat16)
    torch.save({"w": weight, "tied": weight}, "my model.pt", _use_new_zipfile_serialization=zipped)
    run = "-x {} -i {} --b-transposed --b".format(*design("bf16", "f32"))
    shell(command(f"{run} 'my model.pt:w'", code=2).stderr.split("convert it: ")[1])
    assert "PASS" in command(f"{run} 'my model.safetensors:w'").stdout
