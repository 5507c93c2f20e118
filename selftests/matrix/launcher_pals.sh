#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A mock of HPE's PALS, which is not public, with its variables PALS_APID and PALS_RANKID.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_matrix.sh"

use_mpi mpich5
build_c mock-pals -I"$mpi_prefix/include" -lmpi
test_launcher 'pals-[0-9a-f-]{36}'
test_gather

finish
