"""NumPy arrays and torch tensors, as the native module takes them. No element is converted."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"
Kind = TypeVar("Kind", bound=Array)

BF16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
DTYPES: dict[str, np.dtype[Any]] = {
    "i8": np.dtype(np.int8),
    "i16": np.dtype(np.int16),
    "i32": np.dtype(np.int32),
    "bf16": BF16,
    "f32": np.dtype(np.float32),
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


def is_tensor(value: object) -> bool:
    # Whoever has a tensor has imported torch.
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_numpy(name: str, value: Array) -> NDArray[Any]:
    """The same memory as an array. ``name`` is the argument's, for errors."""
    if isinstance(value, np.ndarray) and not hasattr(value, "mask"):
        return np.asarray(value)
    if not is_tensor(value):
        kind = type(value).__name__
        raise ValueError(f"{name} must be a NumPy array or a torch tensor, not {kind}")
    torch, tensor = sys.modules["torch"], cast(Any, value)
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on {tensor.device}; pass {name}.cpu()")
    try:
        tensor = tensor.detach().resolve_neg()
        is_bf16 = tensor.dtype == torch.bfloat16
        array = tensor.view(torch.int16).numpy().view(BF16) if is_bf16 else tensor.numpy()
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"{name} is not a plain dense tensor: {error}") from None
    return cast(NDArray[Any], array)


def operand(name: str, value: Array, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """An aligned array of ``dtype``, or else of any type that designs have."""
    # The usual case comes first: after a product's copies, each step here misses the cache.
    if type(value) is np.ndarray and value.dtype is dtype and value.ndim and value.flags.aligned:
        return value
    array = to_numpy(name, value)
    if dtype is not None and array.dtype != dtype:
        module = "ml_dtypes" if dtype == BF16 else "numpy"
        how = f"to(torch.{dtype})" if is_tensor(value) else f"astype({module}.{dtype})"
        raise ValueError(
            f"{name} holds {array.dtype}, but the design takes {dtype}; "
            f"no type is converted silently, so pass {name}.{how}"
        )
    if array.dtype not in NAMES:
        known = ", ".join(map(str, NAMES))
        raise ValueError(f"{name} holds {array.dtype}, but a design's types are {known}")
    if array.ndim == 0:
        raise ValueError(f"{name} is a scalar, not a vector or a matrix")
    return array if array.flags.aligned else array.copy()


def lend(array: NDArray[Any]) -> tuple[NDArray[Any], str]:
    """The buffer protocol has no code for bf16, so its bits go as integers."""
    name = NAMES[array.dtype]
    return (array.view(np.int16) if name == "bf16" else array), name


def like(model: Kind, array: NDArray[Any]) -> Kind:
    """``array``, as a tensor if ``model`` is one."""
    if not is_tensor(model):
        return cast(Kind, array)
    torch = sys.modules["torch"]
    if array.dtype == BF16:
        return cast(Kind, torch.from_numpy(array.view(np.int16)).view(torch.bfloat16))
    return cast(Kind, torch.from_numpy(array))


def product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of ``a @ b``, by the rules of ``numpy.matmul``."""
    inner = b[-2:][0]
    if a[-1] != inner:
        hint = "; for N x K weights pass b.T" if a[-1] == b[-1] else ""
        raise ValueError(
            f"a has shape {a}, so b must have {a[-1]} rows, but its shape is {b}{hint}"
        )
    if len(b) <= 2:
        return a[:-1] + b[1:]
    return (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], b[-1])


def matrices(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Views in which vectors are matrices, and a batch of ``b`` has the dimensions of ``a``."""
    a = a[None] if a.ndim == 1 else a
    b = b[:, None] if b.ndim == 1 else b
    if b.ndim > 2:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a = np.broadcast_to(a, batch + a.shape[-2:])
        if any(size != 1 for size in b.shape[:-2]):
            b = np.broadcast_to(b, batch + b.shape[-2:])
    return a, b
