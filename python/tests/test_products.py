import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ml_dtypes import bfloat16

import npu_matmul

PAIRS = ["i8 i8", "i8 i16", "i8 i32", "i16 i16", "i16 i32", "bf16 bf16", "bf16 f32"]


def exact(a, b):
    return np.matmul(a.astype(np.int64), b.astype(np.int64))


@pytest.fixture
def mm(design):
    return npu_matmul.Matmul(*design())


def test_it_tells_what_it_is(mm):
    assert (mm.shape, mm.dtypes, mm.device) == ((32, 64, 32), (np.int16, np.int32), "sim")
    assert mm.usage is None
    assert repr(mm) == "<Matmul 32x64x32, int16 to int32, on sim>"


@pytest.mark.filterwarnings("ignore::npu_matmul.NpuWarning")
@pytest.mark.parametrize("pair", PAIRS)
def test_ragged_products_of_every_pair_of_types(design, random, pair):
    mm = npu_matmul.Matmul(*design(*pair.split()))
    source, target = mm.dtypes
    for m, k, n in [(1, 1, 1), *np.random.default_rng(2).integers(1, [70, 300, 70], (8, 3))]:
        a, b = random(m, k, dtype=source), random(k, n, dtype=source)
        c = mm(a, b)
        assert (c.shape, c.dtype) == ((m, n), target)
        assert c.tobytes() == mm.bind(b)(a).tobytes()
        npu_matmul.testing.assert_product(a, b, c)
        npu_matmul.testing.assert_product(a, b, c, design=mm)
        if source == bfloat16:
            a, b = a.astype(np.float64), b.astype(np.float64)
            # A bf16 C is narrowed twice in each block, and once on the host.
            share = 3 * 2.0**-7 if target == bfloat16 else k * 2.0**-23
            assert np.all(abs(c.astype(np.float64) - a @ b) <= share * (abs(a) @ abs(b)))
        else:
            assert np.array_equal(c, exact(a, b).astype(target))


@pytest.mark.filterwarnings("ignore::npu_matmul.NpuWarning")
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 3, 7, 70), (70, 33)),
        ((70,), (70, 33)),
        ((5, 70), (70,)),
        ((70,), (70,)),
        ((3, 5, 70), (3, 70, 4)),
        ((2, 1, 5, 70), (3, 70, 4)),
        ((70,), (3, 70, 4)),
        ((5, 70), (1, 1, 70, 4)),
        ((0, 70), (70, 4)),
        ((5, 0), (0, 4)),
        ((0, 5, 70), (0, 70, 4)),
    ],
)
def test_shapes_follow_numpy(mm, small, left, right):
    a, b = small(*left), small(*right)
    c, expected = mm(a, b), exact(a, b)
    assert c.shape == expected.shape
    assert np.array_equal(c, expected)
    if a.size and b.size:
        assert npu_matmul.check(a, b, c)


def test_views_are_read_where_they_lie(mm, small):
    base = small(80, 150)
    unaligned = np.frombuffer(b"\0" + base.tobytes(), np.int16, offset=1).reshape(base.shape)
    field = np.zeros(base.shape, [("flag", "u1"), ("value", "i2")])
    field["value"] = base
    views = [base[::-2, 5::2], base.T, np.broadcast_to(base[0], (9, 150)), unaligned]
    for a in [*views, field["value"], base[:, :64], base[3:35].reshape(4, 8, 150).swapaxes(0, 1)]:
        b = small(37, a.shape[-1]).T
        assert np.array_equal(mm(a, b), exact(a, b))


def test_a_batch_shares_launches_and_padding_is_counted(mm, small):
    mm(small(4, 4, 128), small(128, 32))
    assert (mm.usage.launches, mm.usage.padding) == (2, 0.5)
    assert mm.usage.seconds > 0


def test_a_bound_b_is_a_copy_that_outlives_everything_else(design, small):
    mm, a, weights = npu_matmul.Matmul(*design()), small(3, 100), [small(100, 40) for _ in "12"]
    layers, expected = [mm.bind(b) for b in weights], [exact(a, b) for b in weights]
    weights[0][:] = 0
    mm(a, weights[0])
    del mm, weights
    gc.collect()
    for index in (0, 1, 0):
        assert np.array_equal(layers[index](a), expected[index])
    assert np.array_equal(layers[1](a[0]), expected[1][0])
    assert (layers[0].shape, layers[0].usage.launches) == ((100, 40), 4)


def test_threads_share_a_design(mm, small):
    b = small(100, 40)
    layer = mm.bind(b)

    def work(a):
        c = layer(a) if len(a) % 2 else mm(a, b)
        return np.array_equal(c, exact(a, b)) and mm.usage.launches == 4 * -(-len(a) // 32)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, [small(rows, 100) for rows in range(1, 100, 3)]))
