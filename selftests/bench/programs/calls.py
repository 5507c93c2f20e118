# SPDX-License-Identifier: GPL-2.0
"""usage: calls.py COUNT: print the thread's CPU time, in nanoseconds, for a call of a function."""
import sys
import time


def nothing():
    pass


def main():
    count = int(sys.argv[1])
    start = time.thread_time_ns()
    for _ in range(count):
        nothing()
    print("cost", (time.thread_time_ns() - start) / count)


main()
