# SPDX-License-Identifier: MIT
#
# The programs behind ktau gather: one for each MPI that libktau/wrap/mpi/mpi.mk has found.

gatherers := $(mpi_flavours:%=$(O)/lib/ktau/gather-%)

all: $(gatherers)
installs += $(addprefix LIBDIR/ktau:,$(gatherers))

$(mpi_flavours:%=$(O)/obj/gather/%.o): $(O)/obj/gather/%.o: tools/gather/gather.c Makefile | packages
	$(compile)

$(O)/obj/gather/%.o: flags = $(tool_cppflags) $(mpi_cflags_$*)

$(gatherers): $(O)/lib/ktau/gather-%: $(O)/obj/gather/%.o \
		$(call objects,$(addprefix tools/ktau/util/,copy_run.c replace.c text.c tool.c))
	$(call step,LD)
	$(Q)$(link) -Wl,--as-needed $^ $(package_libs) $(mpi_libs_$*)
