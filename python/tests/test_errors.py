import multiprocessing
import pickle

import numpy as np
import pytest

import npu_matmul
from npu_matmul import DeviceError, MachineError, Matmul, NpuWarning

ONES = np.ones((4, 4), np.int16)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (ONES.astype(np.int8), ONES, r"a holds int8.*pass a.astype\(numpy.int16\)"),
        (ONES, ONES.astype(np.float64), "b holds float64"),
        (ONES.astype(">i2"), ONES, "a holds >i2"),
        (ONES.tolist(), ONES, "not list"),
        (np.ma.array(ONES), ONES, "not MaskedArray"),
        (ONES[0, 0, ...], ONES, "scalar"),
        (ONES, ONES[:3], r"must have 4 rows.*pass b\.T"),
        (np.stack([ONES] * 2), np.stack([ONES] * 3), "broadcast"),
    ],
)
def test_bad_operands(design, a, b, message):
    with pytest.raises(ValueError, match=message):
        Matmul(*design())(a, b)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"device": "gpu"}, "device="),
        ({"device": "cuda"}, "cuda"),
        ({"cores": "all"}, "cores="),
        ({"timeout": -1}, "timeout"),
        ({"timeout": "soon"}, "timeout"),
        ({"shape": (32, 64, 64)}, "N is given as 64"),
        ({"shape": (-1, 64, 64)}, "shape"),
        ({"dtypes": (np.int8, "i32")}, "given as i8"),
        ({"dtypes": (np.float64, np.float64)}, "float64"),
        ({"kernel": "other"}, "other"),
        ({"inject": "gremlins"}, "gremlins"),
        ({"colour": 1}, "unknown keyword 'colour'"),
    ],
)
def test_bad_keywords(design, keywords, message):
    with pytest.raises(ValueError, match=message):
        Matmul(*design(), **keywords)


def test_what_is_too_large_is_refused(design):
    mm, vast = Matmul(*design()), np.broadcast_to(ONES[0, 0], (1 << 24, 1 << 24))
    with pytest.raises(ValueError, match="of memory"):
        mm.bind(vast)
    with pytest.raises(ValueError, match="of memory"):
        npu_matmul.check(vast, vast, vast)
    with pytest.raises(MemoryError):
        mm(vast, vast)


@pytest.mark.parametrize("call", [Matmul, npu_matmul.run])
def test_files(design, call):
    xclbin, insts = design()
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        call(xclbin, "absent.txt")
    with pytest.raises(OSError, match="directory"):
        call(xclbin.parent, insts)
    with pytest.raises(ValueError, match=r"insts\.txt"):
        call(insts, xclbin)
    with pytest.raises(ValueError, match="int"):
        call(3, insts)


def test_the_machine_and_the_device_have_their_own_exceptions(design):
    with pytest.raises(MachineError):
        Matmul(*design(), device=99, force=True)
    with pytest.raises(DeviceError, match="state 8") as caught:
        Matmul(*design(), inject="state=8")(ONES, ONES)
    assert type(pickle.loads(pickle.dumps(caught.value))) is DeviceError


def test_a_warning_points_at_the_caller(design):
    with pytest.warns(NpuWarning, match="forced past") as caught:
        Matmul(*design(), shape=(64, 64, 32), force=True)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_and_does_not_hang(design):
    Matmul(*design())(ONES, ONES)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        outcome = pool.apply_async(npu_matmul.check, (ONES, ONES, ONES))
        with pytest.raises(MachineError, match="spawn"):
            outcome.get(60)
