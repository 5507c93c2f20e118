#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Open MPI 5, under its own mpirun.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

use_mpi openmpi5
build_c openmpi5 -I"$mpi_prefix/include" -lmpi
for binding in mpif mpi f08; do
	build_fortran gfortran $binding -I"$mpi_prefix/include" -I"$mpi_prefix/lib" \
		-lmpi_usempif08 -lmpi_usempi_ignore_tkr -lmpi_mpifh -lmpi
done

test_c
test_all_bindings
test_mpi4py
test_absent_ranks
test_launcher 'mpi-prterun-[^ ]+'
# Open MPI 4's library cannot join a job of this launcher, so only a gatherer built for it is tested.
OMPI_CC=cc test_build openmpi MPICC="$mpi_prefix/bin/mpicc"

finish
