"""Prints the seconds that SciPy takes to read the file named as CSR, and its number of entries."""

import sys
import time

import scipy.io
import scipy.sparse


def main(path: str) -> None:
    began = time.perf_counter()
    matrix = scipy.io.mmread(path).tocsr()
    print(time.perf_counter() - began, matrix.nnz)


main(sys.argv[1])
