#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# When a run is complete, how it is counted, and what outlives it: without the module.

. "$(dirname "$0")/../endings.sh"

test_counts
test_killed_children
test_daemon

# Without mpirun, Open MPI forks a helper, which execs, and which ends just after the program.
echo 'int MPI_Init(void *, void *), MPI_Finalize(void);
	int main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }' >singleton.c
if [ -z "${SANITIZE:-}" ] && mpicc.openmpi singleton.c -o singleton; then
	OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self record mpi --mpi ./singleton
	check "an MPI program without a launcher is complete" wait_for has_recorded mpi '.complete'
	read_recording mpi
	recorded "and its helper has no part in MPI_Init" '.notes == [] and .threads[0].regions[0].incl_ns >
		([.threads[] | region("MPI_Init").incl_ns] | add)'
fi

# The leak checker does not work under strace.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

# failing_close NAME COMMAND...: the last close() of its file fails, as on NFS.
failing_close()
{
	local last

	KTAU_DIR=trial strace -o closes -y -e trace=close "${@:2}" &>/dev/null
	last=$(grep -n 'close(.*\.ktau>' closes | sed -n "${nth:-\$}s/:.*//p")
	run env KTAU_DIR="$1" strace -o closes -e trace=close -e inject=close:error=EIO:when="$last" "${@:2}"
	like "$1: an error at close() is told" "$status $err" '^0 .*cannot write .*Input/output error'
	read_recording "$1"
	recorded "and counted" '.lost == {write_errors: 1} and (.complete | not)'
}

KTAU_RECORD=1 failing_close own subject calls 1
KTAU_RECORD=1 nth=1 failing_close early subject calls 1
failing_close collected ktau run -q true

finish
