# SPDX-License-Identifier: GPL-2.0
#
# programs/mpi/NAME.c is built for each MPI, as NAME-FLAVOUR. This directory has the other helpers.

mpi_program_dir := selftests/programs/mpi
mpi_program_sources := $(wildcard $(mpi_program_dir)/*.c)
mpi_helper_dir := $(O)/selftests/mpi
mpi_helpers := $(addprefix $(mpi_helper_dir)/,generate messages nameless.so other.so skew.so)

define mpi_programs
programs: $(mpi_program_sources:%.c=$(O)/%-$(1)) $(O)/$(mpi_program_dir)/barriers-linked-$(1) \
	  $(if $(shell command -v gfortran),$(patsubst %,$(O)/$(mpi_program_dir)/barriers-%-$(1),mpif mpi f08))

# The compiler takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
$(call objects,$(mpi_program_sources:%=$(1)/%)): flags := -Iselftests -Wno-stringop-overflow $(mpi_cflags_$(1))

$(O)/$(mpi_program_dir)/%-$(1): $(O)/obj/$(1)/$(mpi_program_dir)/%.o $(shared_lib)
	$$(call step,LD)
	$(Q)$$(link) -Wl,--as-needed,-rpath,'$$$$ORIGIN/../../../lib' $$^ $(mpi_libs_$(1))

$(O)/$(mpi_program_dir)/barriers-linked-$(1): $(O)/obj/$(1)/$(mpi_program_dir)/barriers.o $(mpi_lib)
	$$(call step,LD)
	$(Q)$$(link) -Wl,-rpath,'$$$$ORIGIN/../../../lib' $$^ $(mpi_libs_$(1))

$(O)/$(mpi_program_dir)/barriers-%-$(1): $(mpi_program_dir)/barriers.F90
	$$(call step,FC)
	$(Q)mpif90.$(1) -DBINDING_$$* -o $$@ $$<
endef

$(foreach f,$(mpi_flavours),$(eval $(call mpi_programs,$(f))))

programs: $(mpi_helpers)
bench-programs: $(mpi_helper_dir)/generate $(mpi_flavours:%=$(O)/$(mpi_program_dir)/pingpong-%)

$(O)/obj/selftests/mpi/%.o: flags := -fPIC $(tool_cppflags)
$(mpi_helper_dir)/generate: $(call objects,selftests/mpi/generate selftests/mpi/simulation $(mpi_dir)/reservoir)
$(mpi_helper_dir)/messages: $(call objects,selftests/mpi/messages tools/ktau/text \
	$(filter-out %/print.c %/json.c,$(wildcard tools/ktau/job/*.c))) $(internal_lib)

$(mpi_helper_dir)/generate $(mpi_helper_dir)/messages:
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs)

$(addprefix $(O)/obj/selftests/mpi/,nameless.o other.o skew.o): sanitize :=
$(mpi_helper_dir)/%.so: private sanitize :=
$(mpi_helper_dir)/%.so: $(O)/obj/selftests/mpi/%.o
	$(call step,LD)
	$(Q)$(link) -shared $<

# For tools/lint.
test_cppflags += $(mpi_cflags_$(firstword $(mpi_flavours)))
