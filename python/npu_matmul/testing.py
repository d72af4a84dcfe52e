"""Assertions for pytest and unittest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from ._check import judge

if TYPE_CHECKING:
    from ._arrays import Array
    from ._keywords import Judging
    from ._matmul import Matmul

__all__ = ["assert_product"]


def assert_product(
    a: Array, b: Array, c: Array, *, design: Matmul | None = None, **options: Unpack[Judging]
) -> None:
    """Raises ``AssertionError``, with the diagnosis, unless ``c`` is ``a @ b``.

    It judges as ``check`` does, or with ``design`` as ``design.check`` does.
    """
    __tracebackhide__ = True
    verdict = judge(a, b, c, None if design is None else design._native, options)
    if not verdict:
        raise AssertionError(str(verdict))
