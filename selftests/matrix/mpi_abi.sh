#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The standard ABI of MPI 5, as the libmpi_abi.so of MPICH 5 and of Intel MPI has it. It is for C only.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

# code_with FLAG...: the back end's code, which holds each constant and offset that it takes from mpi.h.
code_with()
{
	(cd "$KTAU_SOURCE/libktau" && cc -D_GNU_SOURCE -I../include -I../include/uapi -I. "$@" -O -r -nostdlib \
		-o "$scratch/back_end.o" wrap/mpi/*.c) && objdump -d -s -j .text -j .rodata back_end.o | sha256sum
}

use_mpi mpich5
flags=(-DMPI_ABI -I"$mpi_prefix/include")
is "KTAU's header for the ABI gives the same code as MPICH's" \
	"$(code_with -Iwrap/mpi/abi || echo failed)" "$(code_with "${flags[@]}")"
build_c mpich5-abi "${flags[@]}" -lmpi_abi
test_c
test_absent_ranks

# conda-forge has no headers for Intel MPI, so the programs take MPICH's. But version 2021.17 has
# the values of MPI_ERRORS_RETURN and MPI_ERRORS_ABORT the other way round.
mkdir intel
sed '/define MPI_ERRORS_RETURN /s/143/142/' "$mpi_prefix/include/mpi_abi.h" >intel/mpi.h
use_mpi intel
build_c intel-abi -Iintel -lmpi_abi
test_c
test_absent_ranks

finish
