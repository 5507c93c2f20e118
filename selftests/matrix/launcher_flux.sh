#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A mock of Flux, with the variables of flux-environment(7).

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

use_mpi mpich5
build_c mock-flux -I"$mpi_prefix/include" -lmpi
test_launcher 'flux-fD2e73NP\.f[0-9]+'
test_gather

finish
