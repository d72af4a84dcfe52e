import numpy as np
import pytest
from ml_dtypes import bfloat16

import npu_matmul
from npu_matmul.testing import assert_product


def test_a_right_product_is_true(small):
    a, b = small(50, 90), small(90, 70)
    verdict = npu_matmul.check(a, b, a.astype(np.int32) @ b)
    assert verdict
    assert (verdict.errors, verdict.causes) == (0, [])
    assert str(verdict).startswith("PASS: 50x90x70, i16 to i32\n")


def test_a_failed_assertion_shows_the_diagnosis(design, small):
    mm = npu_matmul.Matmul(*design(), inject="tiles-swapped")
    a, b = small(32, 64), small(64, 32)
    c = mm(a, b)
    verdict = mm.check(a, b, c)
    assert not verdict
    assert verdict.causes == ["tiles-swapped"]
    with pytest.raises(AssertionError, match=r"(?s)FAIL.*=!=.*\(0, ?2\).*Cause: "):
        assert_product(a, b, c, design=mm)


def test_floats_have_a_bound_which_tolerances_replace(random):
    a, b = random(40, 64, dtype=bfloat16), random(64, 40, dtype=bfloat16)
    c = a.astype(np.float32) @ b.astype(np.float32)
    assert npu_matmul.check(a, b, c)
    c[3, 5] += 0.5
    assert npu_matmul.check(a, b, c).errors == 1
    assert npu_matmul.check(a, b, c, atol=0.6)
    assert not npu_matmul.check(a, b, c, atol=0.4)


def test_a_pass_that_is_worth_little_warns(random):
    a, b = random(20, 64), random(64, 20)
    with pytest.warns(npu_matmul.NpuWarning, match="wrap") as caught:
        assert_product(a, b, a.astype(np.int32) @ b)
    assert caught[0].filename == __file__


ONES = np.ones((4, 4), np.int16)


@pytest.mark.parametrize(
    ("b", "c", "keywords", "message"),
    [
        (ONES, ONES[:3], {}, r"c has shape \(3, 4\)"),
        (ONES, ONES.astype(np.int64), {}, "c holds int64"),
        (ONES, ONES.astype(np.float32), {}, "both types"),
        (ONES.astype(np.int8), ONES, {}, "of one type"),
        (ONES[:, :0], ONES[:, :0], {}, "empty"),
        (ONES, ONES, {"tile": (0, 4, 4)}, "tile"),
        (ONES, ONES, {"tile": 4}, "int"),
        (ONES, ONES, {"rounding": "up"}, "rounding"),
        (ONES, ONES, {"atol": float("nan")}, "finite"),
    ],
)
def test_what_cannot_be_judged(b, c, keywords, message):
    with pytest.raises(ValueError, match=message):
        npu_matmul.check(ONES, b, c, **keywords)
