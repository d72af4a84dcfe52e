"""The exceptions and the warning. Bad arguments are ``ValueError``, and files ``OSError``."""

import warnings
from collections.abc import Iterable
from typing import Any


class NpuError(RuntimeError):
    """A failure that is not the caller's."""

    record: dict[str, Any] | None = None
    """From ``run``, the record of the run that failed."""


class MachineError(NpuError):
    """There is no usable device, or the machine has another problem."""


class DeviceError(NpuError):
    """The device failed, hung or deadlocked."""


class NpuWarning(UserWarning):
    """Something puts a design's products, or a verdict, in doubt."""


def warn(texts: Iterable[str], depth: int = 1) -> None:
    """Warns at the line that called into the package, ``depth`` frames above the caller."""
    for text in texts:
        warnings.warn(text, NpuWarning, stacklevel=2 + depth)
