"""A Python call against the Rust call, on the XRT rig's instant stand-in. Run `.ci/python bench`.

Its arguments are the command that starts `host/benches/product.rs` on the rig.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

import npu_matmul

EXAMPLES = Path(__file__).parents[2] / "designs/examples"
ROUNDS, CALLS = 80, 25


def main() -> None:
    # The peer inherits this, so both meet the same core.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    mm = npu_matmul.Matmul(EXAMPLES / "final.xclbin", EXAMPLES / "insts.txt", "npu", force=True)
    a, b = np.full((512, 512), 1, np.int16), np.full((512, 512), 2, np.int16)

    def call_us() -> float:
        start = time.perf_counter()
        mm(a, b)
        return (time.perf_counter() - start) * 1e6

    ours, theirs = [], []
    command, pipe = [*sys.argv[1:], "--serve"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:
        assert peer.stdin and peer.stdout
        for _ in range(ROUNDS):
            ours.append(median(call_us() for _ in range(CALLS)))
            print(file=peer.stdin, flush=True)
            theirs.append(float(peer.stdout.readline()))
    print(f"512x512x512, i16 to i32; the fastest of {ROUNDS} rounds, each a median of {CALLS}")
    print(f"  mm(a, b), with its new array    {min(ours):.0f} us")
    print(f"  Matmul::product                 {min(theirs):.0f} us")
    print(f"  ratio {min(ours) / min(theirs):.2f}")


if __name__ == "__main__":
    main()
