#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# mpi4py on Open MPI 4 and MPICH 4. The host tests have Debian 12's builds of both, from C and Fortran.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

for flavour in openmpi4 mpich4; do
	use_mpi $flavour
	test_mpi4py
done

finish
