"""Judges a product, as the command does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Unpack

from . import _native
from ._arrays import Array, lend, matrices, operand, product_shape
from ._errors import warn
from ._keywords import Judging, judging, value_errors


@dataclass(frozen=True)
class Verdict:
    """True if the product is right. ``str()`` is the report, with the diagnosis if it is not."""

    errors: int
    """How many elements are wrong."""
    causes: list[str]
    """The kinds of fault that explain them, the main one first, such as ``"tiles-swapped"``."""
    warnings: list[str]
    """What weakens the verdict."""
    _report: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.errors == 0

    def __str__(self) -> str:
        return self._report


def check(a: Array, b: Array, c: Array, **options: Unpack[Judging]) -> Verdict:
    """Judges whether ``c`` is ``a @ b``, wherever it was computed, and diagnoses it if not.

    Integers are compared exactly, and so are floats that no device can have rounded. Other floats
    are held to a bound that follows from the types, which these keywords sharpen or replace:

    tile: the design's (m, k, n).
    rounding: ``"floor"`` or ``"nearest"``; by default either passes.
    bfp16: whether the design converts its inputs to block floats.
    atol, rtol: accept a rounded element within ``atol + rtol * abs(reference)`` instead.
    """
    return judge(a, b, c, None, options)


def judge(a: Array, b: Array, c: Array, design: _native.Matmul | None, options: Judging) -> Verdict:
    left, right = operand("a", a), operand("b", b)
    shape = product_shape(left.shape, right.shape)
    result = operand("c", c[None] if shape == () and hasattr(c, "shape") else c)
    if result.shape != (shape or (1,)):
        raise ValueError(f"a @ b has shape {shape}, but c has shape {result.shape}")
    left, right = matrices(left, right)
    result = result.reshape(*left.shape[:-1], right.shape[-1])
    with value_errors():
        arrays = lend(left), lend(right), lend(result)
        verdict = Verdict(*_native.check(arrays, design, judging(options)))
    # A failure's warnings are in its report, and must not be raised in its place.
    if verdict:
        warn(verdict.warnings, depth=2)
    return verdict
