#!/bin/bash
# SPDX-License-Identifier: MIT
#
# usage: OUT=build/hpcc tools/vm/pair 6.12 "$PWD/Documentation/examples/hpcc.sh"
#        build/bin/ktau report build/hpcc/node[12]/ktau.out
#
# The HPC Challenge (Debian's package hpcc) on two nodes, the second of which has a busy neighbour.

set -eu

# Its sample input, with a small matrix on a grid of 1 by 2 ranks.
sed -E 's/^[0-9]+( +Ns)/200\1/; s/^[0-9]+( +Ps)/1\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt

rsh node2 'sha256sum /dev/zero >/dev/null 2>&1 </dev/null &'
mpirun.openmpi --host node1,node2 -x KTAU_MPI_SYNC=120 "$(command -v ktau)" run --mpi --quiet -- hpcc
grep '^Success=1' hpccoutf.txt
