#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# MPICH 5, under its own mpirun.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

use_mpi mpich5
build_c mpich5 -I"$mpi_prefix/include" -lmpi
for binding in mpif mpi f08; do
	build_fortran "$mpi_prefix/bin/x86_64-conda-linux-gnu-gfortran" $binding \
		-I"$mpi_prefix/include" -lmpifort -lmpi
done

test_c
test_all_bindings
test_mpi4py
test_absent_ranks
test_launcher 'mpi-127.0.0.1-[0-9]+'
test_gather
test_build mpich MPICC="$mpi_prefix/bin/mpicc"

finish
