# SPDX-License-Identifier: MIT
"""Heat spreads along a rod, of which each MPI rank has a part.

    mpirun -np 2 ktau run --python --mpi -- python3 heat.py

With --sync, rank 1 also waits for the disk at every step, and holds up the others.
"""
import argparse
import os

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

Rod = NDArray[np.float64]


def exchange(world: MPI.Comm, rod: Rod) -> None:
    left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    world.Sendrecv(rod[1:2], left, recvbuf=rod[-1:], source=right)
    world.Sendrecv(rod[-2:-1], right, recvbuf=rod[:1], source=left)


def relax(rod: Rod) -> None:
    rod[1:-1] += 0.25 * (rod[:-2] - 2 * rod[1:-1] + rod[2:])


def checkpoint(rod: Rod, path: str, sync: bool) -> None:
    with open(path, "ab") as file:
        np.save(file, rod)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--sync", action="store_true")
    options = parser.parse_args()
    world = MPI.COMM_WORLD
    rod = np.full(1002, 100.0 * world.rank)
    world.Barrier()
    start = MPI.Wtime()
    for _ in range(options.steps):
        exchange(world, rod)
        relax(rod)
        checkpoint(rod, f"rod.{world.rank}.npy", options.sync and world.rank == 1)
    heat = world.allreduce(rod[1:-1].sum())
    if world.rank == 0:
        print(f"total heat {heat:.0f} after {1000 * (MPI.Wtime() - start):.0f} ms")


if __name__ == "__main__":
    main()
