"""The ``npu-matmul`` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command catches Ctrl-C itself, and would otherwise pass it on to Python's handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
