# SPDX-License-Identifier: MIT
#
# libktau-mpi, which needs no MPI to build, and its back ends. That for the standard ABI needs none
# either. The others need the headers of Open MPI or MPICH: see find-mpi. Back ends link liburcu.

mpi_dir := libktau/wrap/mpi
mpi_flags := $(lib_flags) -fno-plt
urcu_libs := $(shell $(PKG_CONFIG) --silence-errors --libs liburcu-cds liburcu-qsbr)

mpi_title_openmpi := Open MPI
mpi_title_mpich := MPICH and Intel MPI
mpi_find = $(shell CC='$(CC)' LDFLAGS='$(LDFLAGS)' MPICC='$(MPICC)' PKG_CONFIG='$(PKG_CONFIG)' \
		   $(mpi_dir)/find-mpi $(1))
mpi_found_openmpi := $(call mpi_find,openmpi)
mpi_found_mpich := $(call mpi_find,mpich)
mpi_flavours := $(foreach f,openmpi mpich,$(if $(mpi_found_$(f)),$(f)))
mpi_absences := $(addprefix without-,$(filter-out $(mpi_flavours),openmpi mpich))

mpi_lib := $(O)/lib/libktau-mpi.so
mpi_back_ends := $(patsubst %,$(O)/lib/ktau/mpi-%.so,abi $(mpi_flavours))
mpi_front_objects := $(call objects,$(wildcard $(mpi_dir)/front/*.c)) $(O)/obj/mpi/wrappers.o
mpi_back_sources := $(wildcard $(mpi_dir)/*.c)

all: $(mpi_lib) $(mpi_back_ends) $(mpi_absences)
installs += LIBDIR:$(mpi_lib).1 LIBDIR:$(mpi_lib) $(addprefix LIBDIR/ktau:,$(mpi_back_ends)) \
	    LIBDIR/pkgconfig:$(mpi_dir)/ktau-mpi.pc.in

.PHONY: $(mpi_absences)
$(mpi_absences): without-%:
	@echo 'Leaving out $(mpi_title_$*): neither pkg-config nor mpicc has the development files.' >&2

$(O)/generated/mpi-%.c: $(mpi_dir)/calls.awk $(mpi_dir)/calls.tbl
	$(call step,AWK)
	$(Q)awk -v make=$* -f $^ >$@

$(mpi_front_objects): flags := $(mpi_flags)
$(O)/obj/mpi/wrappers.o: $(O)/generated/mpi-wrappers.c
	$(compile)

# separate-code: unexport.c writes to the symbol table, which must share no page with code.
# auxiliary: as for libktau-io, libktau must come before libc.
$(mpi_lib).1: $(call objects,libktau/libc/next.c libktau/libc/objects.c)
$(mpi_lib).1: $(mpi_front_objects) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-soname,$(@F) -Wl,-z,nodelete,-z,now,-z,defs,-z,separate-code \
		-Wl,-rpath,'$$ORIGIN' -Wl,--auxiliary=$(SONAME) $^ -ldl

$(mpi_lib): $(mpi_lib).1
	$(Q)ln -sf $(<F) $@

# Programs that use MPI take $(mpi_cflags_FLAVOUR) and $(mpi_libs_FLAVOUR).
define mpi_flavour
mpi_cflags_$(1) := $(patsubst -I%,-isystem %,$(filter -I% -D%,$(mpi_found_$(1))))
mpi_libs_$(1) := $(filter-out -I% -D%,$(mpi_found_$(1)))

$(O)/obj/$(1)/%.o: flags := $(mpi_flags) $$(mpi_cflags_$(1))
$(O)/obj/$(1)/%.o: %.c Makefile
	$$(compile)

$(O)/obj/$(1)/checks.o: $(O)/generated/mpi-checks.c
	$$(compile)

$(O)/lib/ktau/mpi-$(1).so: $(call objects,$(mpi_back_sources:%=$(1)/%)) $(shared_lib)
	$$(call step,LD)
	$(Q)$$(link) -shared -Wl,-z,now,-z,defs,--as-needed $$^ $(urcu_libs)
endef

mpi_found_abi := -I$(mpi_dir)/abi
$(foreach f,abi $(mpi_flavours),$(eval $(call mpi_flavour,$(f))))
$(mpi_flavours:%=$(O)/lib/ktau/mpi-%.so): $(O)/lib/ktau/mpi-%.so: $(O)/obj/%/checks.o
# -MMD lists no header that -isystem finds.
$(call objects,$(mpi_back_sources:%=abi/%)): $(mpi_dir)/abi/mpi.h
