"""Multiply, time and verify on an AMD AIE NPU, or on a simulator of one.

>>> mm = npu_matmul.Matmul("final.xclbin", "insts.txt")
>>> c = mm(a, b)
>>> npu_matmul.testing.assert_product(a, b, c)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native
from ._errors import DeviceError, MachineError, NpuError, NpuWarning

__version__ = _native.VERSION

__all__ = [
    "BoundMatmul",
    "DeviceError",
    "MachineError",
    "Matmul",
    "NpuError",
    "NpuWarning",
    "Usage",
    "Verdict",
    "check",
    "launch",
    "run",
    "testing",
]

if TYPE_CHECKING:
    from . import testing
    from ._check import Verdict, check
    from ._matmul import BoundMatmul, Matmul, Usage
    from ._run import launch, run
else:
    # Imported on first use, so that the command starts without NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import_module(".testing", __name__)
        for module in ("._check", "._matmul", "._run"):
            members = vars(import_module(module, __name__))
            globals().update({key: members[key] for key in __all__ if key in members})
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
