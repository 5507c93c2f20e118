# SPDX-License-Identifier: GPL-2.0
#
# programs/NAME.c is built for each MPI, as NAME-FLAVOUR, and some also as a plug-in,
# NAME-FLAVOUR.so. This directory has the other helpers.

mpi_program_dir := selftests/mpi/programs
mpi_program_sources := $(wildcard $(mpi_program_dir)/*.c)
mpi_helper_dir := $(O)/selftests/mpi
mpi_helpers := $(addprefix $(mpi_helper_dir)/,generate messages load nameless.so opaque.so other.so skew.so \
		 madeup_user madeup_user.so impostor_user)

define mpi_programs
programs: $(mpi_program_sources:%.c=$(O)/%-$(1)) $(O)/$(mpi_program_dir)/barriers-linked-$(1) \
	  $(patsubst %,$(O)/$(mpi_program_dir)/%-$(1).so,barriers optional transfers) \
	  $(if $(shell command -v gfortran >/dev/null && command -v mpif90.$(1)),\
	       $(patsubst %,$(O)/$(mpi_program_dir)/barriers-%-$(1),mpif mpi f08))

# The compiler takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
$(call objects,$(mpi_program_sources:%=$(1)/%)): flags := -Iselftests -Wno-stringop-overflow $(mpi_cflags_$(1))

$(O)/$(mpi_program_dir)/%-$(1): $(O)/obj/$(1)/$(mpi_program_dir)/%.o $(shared_lib)
	$$(call step,LD)
	$(Q)$$(link) -Wl,--as-needed,-rpath,'$$$$ORIGIN/../../../lib' $$^ $(mpi_libs_$(1)) -ldl

$(O)/$(mpi_program_dir)/%-$(1).so: $(mpi_program_dir)/%.c
	$$(call step,CC)
	$(Q)$(CC) $(CFLAGS) -w -pthread -fPIC -shared $(mpi_cflags_$(1)) -o $$@ $$< $(mpi_libs_$(1))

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

$(O)/obj/selftests/mpi/%.o: flags := -fPIC -Iselftests $(tool_cppflags)
$(mpi_helper_dir)/generate: $(call objects,selftests/mpi/generate selftests/mpi/simulation $(mpi_dir)/reservoir)
$(mpi_helper_dir)/messages: $(call objects,selftests/mpi/messages tools/ktau/util/text \
	tools/ktau/analysis/unwrapped $(wildcard tools/ktau/analysis/job/*.c)) $(internal_lib)

$(mpi_helper_dir)/generate $(mpi_helper_dir)/messages:
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs)

$(call objects,$(addprefix selftests/mpi/,load madeup madeup_user nameless opaque other skew)): sanitize :=
$(mpi_helper_dir)/%.so: private sanitize :=
$(mpi_helper_dir)/%.so: $(O)/obj/selftests/mpi/%.o
	$(call step,LD)
	$(Q)$(link) -shared $< $(LDLIBS)

$(addprefix $(mpi_helper_dir)/,load %_user lib%): private sanitize :=
$(mpi_helper_dir)/load: $(O)/obj/selftests/mpi/load.o
	$(call step,LD)
	$(Q)$(link) $< -ldl

# The made-up MPI under a name of its own, and under that of Open MPI.
$(addprefix $(mpi_helper_dir)/,libmadeup.so.3 libmpi.so.40): $(O)/obj/selftests/mpi/madeup.o
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-soname,$(@F),--hash-style=sysv $<

$(addprefix $(mpi_helper_dir)/,madeup_user madeup_user.so): $(mpi_helper_dir)/libmadeup.so.3
$(mpi_helper_dir)/impostor_user: $(mpi_helper_dir)/libmpi.so.40
$(addprefix $(mpi_helper_dir)/,madeup_user madeup_user.so impostor_user): $(O)/obj/selftests/mpi/madeup_user.o
	$(call step,LD)
	$(Q)$(link) $(if $(suffix $@),-shared) -Wl,-z,now,-rpath,'$$ORIGIN' $(filter %.o,$^) \
		$(filter-out %.o,$^) -ldl

# For tools/lint.
test_cppflags += $(mpi_cflags_$(firstword $(mpi_flavours)))
