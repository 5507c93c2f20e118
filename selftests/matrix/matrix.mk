# SPDX-License-Identifier: GPL-2.0
#
# make matrix [ROWS='linux-* mpi_intel']: see selftests/matrix/run.

.PHONY: matrix
matrix:
	@O='$(O)' ROWS='$(ROWS)' selftests/matrix/run
