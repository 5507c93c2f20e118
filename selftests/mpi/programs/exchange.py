# SPDX-License-Identifier: GPL-2.0
"""Two ranks of mpi4py. Rank 0 prints the size of the one message that is pickled."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank
if world.rank == 0:
    world.Send(array("d", range(100)), peer, 1)
    world.Isend(bytearray(70000), peer, 2).Wait()
    status = MPI.Status()
    assert world.recv(status=status) == {"answer": 42}
    print(status.Get_count())
else:
    world.Recv(array("d", range(200)), peer, 1)
    world.Irecv(bytearray(70000)).Wait()
    world.send({"answer": 42}, peer, 3)

both = array("i", [0, 0, 0])
world.Allgatherv(array("i", [7] * (1 + world.rank)), [both, [1, 2]])
assert list(both) == [7, 7, 7]
for _ in range(3):
    world.Barrier()
