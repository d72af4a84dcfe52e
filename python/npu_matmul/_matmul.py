"""A loaded design, which multiplies arrays of any size."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple, Unpack, cast

import numpy as np

from . import _native
from ._arrays import DTYPES, Array, Kind, lend, like, matrices, operand, product_shape
from ._check import Verdict, judge
from ._errors import warn
from ._keywords import Judging, Loading, Path, loading, value_errors


class Usage(NamedTuple):
    """What a product took of the device."""

    launches: int
    padding: float
    """The share of those launches' multiply-adds that went to padding, from 0 to 1."""
    seconds: float
    """The time of the launches alone."""


class Matmul:
    """A design loaded on an NPU or in the simulator. Threads may share it, and take turns.

    xclbin, insts: the files that mlir-aie builds; a full ELF needs no ``insts``.
    device: ``"auto"``, ``"npu"``, ``"sim"`` or an NPU's index. By default it is the variable
        ``NPU_MATMUL_DEVICE``, or ``"auto"``.
    cores: in the simulator, ``"execute"`` runs the design's programs and ``"model"`` a faster model
        of the stock kernel. ``"auto"``, the default, executes where it can.
    kernel: the start of the kernel's name.
    timeout: the most seconds that one launch may take.
    shape, dtypes: (M, K, N) and (input, output), for a design that does not show them.
    rounding, bfp16: the design's arithmetic, as for ``check``.
    inject: a fault for the simulator to plant, such as ``"tiles-swapped"``.
    force: load although the keywords contradict the design.
    """

    def __init__(
        self,
        xclbin: Path,
        insts: Path | None = None,
        device: str | int | None = None,
        **options: Unpack[Loading],
    ) -> None:
        with value_errors():
            self._native = _native.Matmul(loading(xclbin, insts, device, options))
        self._dtypes = DTYPES[self._native.dtypes[0]], DTYPES[self._native.dtypes[1]]
        self._turn = threading.Lock()
        self._thread = threading.local()
        self._warned = 0
        warn(self._new_warnings())

    def _new_warnings(self) -> list[str]:
        texts = self._native.warnings(self._warned)
        self._warned += len(texts)
        return texts

    @property
    def shape(self) -> tuple[int, int, int]:
        """M, K and N of one launch."""
        return self._native.shape

    @property
    def dtypes(self) -> tuple[np.dtype[Any], np.dtype[Any]]:
        """The type of ``a`` and ``b``, and that of the product."""
        return self._dtypes

    @property
    def device(self) -> str:
        """``"npu"`` or ``"sim"``."""
        return self._native.device

    @property
    def usage(self) -> Usage | None:
        """That of the calling thread's last product, whether its ``b`` was bound or not."""
        usage = getattr(self._thread, "usage", None)
        return None if usage is None else Usage(*usage)

    def __call__(self, a: Kind, b: Array) -> Kind:
        """``a @ b``, of any sizes and by the rules of ``numpy.matmul``. It is not verified.

        The result is a tensor if ``a`` is one, with no gradient, and otherwise a NumPy array.
        """
        left, right = operand("a", a, self._dtypes[0]), operand("b", b, self._dtypes[0])
        c = flat = np.empty(product_shape(left.shape, right.shape), self._dtypes[1])
        if left.ndim == 1 or right.ndim != 2:
            (left, right), flat = matrices(left, right), c.reshape(-1)
        with self._turn:
            self._thread.usage = self._native.product(lend(left), lend(right), lend(flat))
            warnings = self._new_warnings()
        if warnings:
            warn(warnings)
        return cast(Kind, c) if left is a else like(a, c)

    def bind(self, b: Array) -> BoundMatmul:
        """Copies the K x N matrix ``b`` to the device, where it stays while the result is alive."""
        right = operand("b", b, self._dtypes[0])
        if right.ndim != 2:
            raise ValueError(f"a bound b is one matrix, but its shape is {right.shape}")
        with self._turn:
            return BoundMatmul(self, self._native.bind(lend(right)), right.shape)

    def check(self, a: Array, b: Array, c: Array, **options: Unpack[Judging]) -> Verdict:
        """As ``npu_matmul.check``, knowing this design's tile, arithmetic and cores."""
        return judge(a, b, c, self._native, options)

    def __repr__(self) -> str:
        shape, (source, target) = "x".join(map(str, self.shape)), self._dtypes
        return f"<Matmul {shape}, {source} to {target}, on {self.device}>"


class BoundMatmul:
    """Multiplies by the ``b`` that ``Matmul.bind`` put on the device."""

    def __init__(self, matmul: Matmul, b: _native.BoundB, shape: tuple[int, ...]) -> None:
        self._matmul, self._b, self._shape = matmul, b, shape

    @property
    def shape(self) -> tuple[int, ...]:
        """K and N of ``b``."""
        return self._shape

    @property
    def usage(self) -> Usage | None:
        """That of its ``Matmul``."""
        return self._matmul.usage

    def __call__(self, a: Kind) -> Kind:
        """``a @ b``, as ``Matmul`` gives it."""
        matmul = self._matmul
        left = operand("a", a, matmul._dtypes[0])
        c = np.empty(product_shape(left.shape, self._shape), matmul._dtypes[1])
        rows = lend(np.atleast_2d(left))
        with matmul._turn:
            matmul._thread.usage = matmul._native.product_bound(rows, self._b, lend(c))
            warnings = matmul._new_warnings()
        if warnings:
            warn(warnings)
        return cast(Kind, c) if left is a else like(a, c)

    def __repr__(self) -> str:
        return f"<BoundMatmul {self._shape[0]}x{self._shape[1]} on {self._matmul!r}>"
