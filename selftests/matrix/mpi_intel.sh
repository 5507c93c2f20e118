#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Intel MPI, under its own mpirun. conda-forge has no headers for it, so the programs take MPICH's,
# whose ABI it shares. Intel's own benchmark was built with the real ones.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

use_mpi mpich5
headers=$mpi_prefix/include
use_mpi intel
build_c intel -I"$headers" -lmpi
build_fortran gfortran mpif -I"$headers" -lmpifort -lmpi

test_c
test_bindings '' MPI_Init '' -mpif '' -mpif
test_bindings thread MPI_Init_thread -mpif '' -mpif ''
test_mpi4py
test_absent_ranks
test_launcher 'mpi-[0-9a-f-]{36}'
test_gather

# It runs its iterations twice, and times the second round.
echo 4096 >lengths
KTAU_TRACE=1 job -np 2 "${traced[@]}" "$mpi_prefix/bin/IMB-MPI1" PingPong -msglen lengths -iter 10 \
	-iter_policy off -warm_up off
is "intel: each message of its benchmark meets its own receive" \
	"$status $(messages | cut -d ' ' -f 1,2,4,5 | uniq -c | xargs)" "0 20 0 1 4096 4096 20 1 0 4096 4096"

finish
