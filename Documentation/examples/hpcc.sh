#!/bin/bash
# SPDX-License-Identifier: MIT
#
# usage: Documentation/examples/hpcc.sh DIR
#
# Run Debian's HPC Challenge on two emulated nodes, the second of which has a busy neighbour. Leave
# what each node wrote in DIR/node1 and DIR/node2, and print the report on the whole job.

. "$(dirname "$0")/../../tools/vm/lib.sh"

# On node1. The input is the package's sample, with a small matrix on a grid of 1 by 2 ranks.
job()
{
	local neighbour

	mpirun() { mpirun.openmpi "$@"; }
	sed -E 's/^[0-9]+( +Ns)/64\1/; s/^[0-9]+( +NBs)/16\1/; s/^[0-9]+( +Ps)/1\1/' \
		/usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
	neighbour=$(rsh node2 'sha256sum /dev/zero >/dev/null 2>&1 </dev/null & echo $!')
	mpirun --host node1,node2 -x PATH ktau run --mpi --quiet -- hpcc
	rsh node2 kill "$neighbour"
	grep '^Success=1' hpccoutf.txt
	mpirun --host node1,node2 -x PATH ktau gather -o gathered
}

[ $# -eq 1 ] || usage
[ ! -e "$1" ] || die "$1 exists; name a new directory"
install_packages hpcc openmpi-bin libopenmpi-dev

# Emulated nodes are slow to answer.
OUT=$1 KTAU_MPI_SYNC=120 LIMIT_S=3600 "$top/tools/vm/pair" 6.12 "set -e; $(declare -f job); job"
cd "$1/node1" && PATH=$build/bin:$PATH ktau report --ranks gathered
