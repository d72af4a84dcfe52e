"""Whole runs of a design, and launches on raw buffers."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from . import _native
from ._arrays import Array, is_tensor, like, to_numpy
from ._errors import NpuError, warn
from ._keywords import Loading, Path, loading, value_errors


def run(xclbin: Path, insts: Path | None = None, **flags: object) -> dict[str, Any]:
    """Runs, times and verifies a design as the command does, and returns the record.

    The keywords are the command's long flags, with ``_`` for ``-``: ``iters=30``, ``M=512``,
    ``device="npu"``, ``verify=False``. A wrong product is ``record["verdict"] == "fail"``.
    """
    with value_errors():
        files = {"xclbin": os.fsdecode(xclbin), "instr": insts and os.fsdecode(insts)}
        given = {name: value for name, value in (files | flags).items() if value is not None}
        words = [(name.replace("_", "-"), _text(name, value)) for name, value in given.items()]
        text, error = _native.run(words)
    record: dict[str, Any] = json.loads(text)
    if isinstance(error, NpuError):
        error.record = record
    if error is not None:
        raise error
    # A failure's warnings are in its record, and must not be raised in its place.
    if record["verdict"] != "fail":
        warn(record["warnings"])
    return record


def _text(name: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | float | np.number):
        return str(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fsdecode(value))
    raise ValueError(f"{name} must be a number, a string or a path, not {type(value).__name__}")


def launch(
    xclbin: Path,
    insts: Path | None = None,
    inputs: Mapping[int, Array | bytes] | None = None,
    device: str | int | None = None,
    **options: Unpack[Loading],
) -> dict[int, Any]:
    """Launches any design once, and returns the buffers that it writes, by number.

    ``inputs`` maps the number of each buffer that the design reads, from 0, to bytes, an array or a
    tensor, whose elements go in row-major order. The results are flat arrays of ``uint8``, or
    tensors if an input is one. The other arguments are those of ``Matmul``, but for the shape and
    the types, which play no part.
    """
    with value_errors():
        given = dict(inputs or {})
        raw = [(number, _bytes(number, value)) for number, value in given.items()]
        written, warnings = _native.launch(loading(xclbin, insts, device, options), raw)
    warn(warnings)
    model: Any = next(filter(is_tensor, given.values()), None)
    return {number: like(model, np.frombuffer(data, np.uint8)) for number, data in written}


def _bytes(number: int, value: Array | bytes) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    array = to_numpy(f"inputs[{number}]", value)
    if array.dtype.hasobject or not array.dtype.isnative:
        raise ValueError(f"inputs[{number}] holds {array.dtype}, whose bytes no design reads")
    return array.tobytes()
