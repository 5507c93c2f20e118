# SPDX-License-Identifier: GPL-2.0
#
# make matrix [ROWS='linux-* mpi_intel']: see selftests/matrix/run.

.PHONY: matrix
matrix:
	@O='$(O)' ROWS='$(ROWS)' selftests/matrix/run

# The tool for glibc.sh. It takes from the libraries' build the one object that knows their glibc.
$(O)/glibc-%/bin/ktau: $(O)/glibc-%/obj/libktau/settings/preload_program.o \
		       $(call objects,$(tool_sources)) $(protos:=.o) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(tool_libs) $(LDLIBS)
