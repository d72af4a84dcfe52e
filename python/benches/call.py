"""A Python call against the Rust call, on the XRT rig's instant stand-in. Run `.ci/python bench`.

Its arguments are the command that starts `host/benches/product.rs` on the rig.
"""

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
    print(f"512x512x512, i16 to i32; median of {ROUNDS} rounds of {CALLS}")
    print(f"  mm(a, b), with its new array    {median(ours):.0f} us")
    print(f"  Matmul::product                 {median(theirs):.0f} us")
    print(f"  ratio {median(ours) / median(theirs):.2f}")


if __name__ == "__main__":
    main()
