"""Checks the keywords that several functions share, so that a bad one is a ``ValueError``."""

import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import DTYPES, NAMES

Path: TypeAlias = str | os.PathLike[str]


class Loading(TypedDict, total=False):
    """How a design is loaded; ``Matmul`` describes each keyword."""

    cores: str
    kernel: str | None
    timeout: float | None
    shape: Sequence[int] | None
    dtypes: tuple[DTypeLike, DTypeLike] | None
    rounding: str | None
    bfp16: bool | None
    inject: str | None
    force: bool


class Judging(TypedDict, total=False):
    """How a product is judged; ``check`` describes each keyword."""

    tile: Sequence[int] | None
    rounding: str | None
    bfp16: bool | None
    atol: float | None
    rtol: float | None


@contextmanager
def value_errors() -> Iterator[None]:
    """An argument of the wrong type is as bad as one of the wrong value."""
    try:
        yield
    except (TypeError, OverflowError) as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise ValueError(f"{error}{cause}") from None


def _complete(given: Loading | Judging, kind: type) -> dict[str, object]:
    known = dict.fromkeys(kind.__annotations__)
    if unknown := given.keys() - known.keys():
        raise ValueError(f"unknown keyword {min(unknown)!r}; expected {', '.join(known)}")
    return {**known, **given}


def _type_name(dtype: DTypeLike) -> str:
    # Our names come first: to NumPy, "i8" is 8 bytes.
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    return NAMES.get(np.dtype(dtype), str(np.dtype(dtype)))


def loading(
    xclbin: Path, insts: Path | None, device: str | int | None, given: Loading
) -> dict[str, object]:
    dtypes = given.get("dtypes")
    return _complete(given, Loading) | {
        "xclbin": os.fsdecode(xclbin),
        "insts": None if insts is None else os.fsdecode(insts),
        "device": os.environ.get("NPU_MATMUL_DEVICE", "auto") if device is None else str(device),
        "dtypes": None if dtypes is None else [_type_name(dtype) for dtype in dtypes],
        "force": given.get("force", False),
    }


def judging(given: Judging) -> dict[str, object]:
    tile = given.get("tile")
    text = None if tile is None else ",".join(str(operator.index(size)) for size in tile)
    return _complete(given, Judging) | {"tile": text}
