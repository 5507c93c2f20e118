# SPDX-License-Identifier: MIT
#
# libktau-mpi, which needs no MPI to build, and a back end for each MPI that pkg-config finds.

mpi_dir := libktau/wrap/mpi
mpi_flags := $(lib_flags) -fno-plt

mpi_package_openmpi := ompi-c
mpi_package_mpich := mpich
mpi_flavours := $(foreach f,openmpi mpich,$(shell $(PKG_CONFIG) --exists $(mpi_package_$(f)) && echo $(f)))

mpi_lib := $(O)/lib/libktau-mpi.so
mpi_back_ends := $(mpi_flavours:%=$(O)/lib/ktau/mpi-%.so)
mpi_front_objects := $(call objects,$(mpi_dir)/dispatch.c) $(O)/obj/mpi/wrappers.o
mpi_back_sources := $(filter-out %/dispatch.c,$(wildcard $(mpi_dir)/*.c))

all: $(mpi_lib) $(mpi_back_ends)
installs += LIBDIR:$(mpi_lib).1 LIBDIR:$(mpi_lib) $(addprefix LIBDIR/ktau:,$(mpi_back_ends)) \
	    LIBDIR/pkgconfig:$(mpi_dir)/ktau-mpi.pc.in

$(O)/generated/mpi-%.c: $(mpi_dir)/calls.awk $(mpi_dir)/calls.tbl
	$(call step,AWK)
	$(Q)awk -v make=$* -f $^ >$@

$(mpi_front_objects): flags := $(mpi_flags)
$(O)/obj/mpi/wrappers.o: $(O)/generated/mpi-wrappers.c
	$(compile)

$(mpi_lib).1: $(mpi_front_objects) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-soname,$(@F) -Wl,-z,nodelete,-z,now,-z,defs -Wl,-rpath,'$$ORIGIN' $^

$(mpi_lib): $(mpi_lib).1
	$(Q)ln -sf $(<F) $@

# Programs that use MPI take $(mpi_cflags_FLAVOUR) and $(mpi_libs_FLAVOUR).
define mpi_flavour
mpi_cflags_$(1) := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(mpi_package_$(1))))
mpi_libs_$(1) := $(shell $(PKG_CONFIG) --libs $(mpi_package_$(1)))

$(O)/obj/$(1)/%.o: flags := $(mpi_flags) $$(mpi_cflags_$(1))
$(O)/obj/$(1)/%.o: %.c Makefile
	$$(compile)

$(O)/obj/$(1)/checks.o: $(O)/generated/mpi-checks.c
	$$(compile)

$(O)/lib/ktau/mpi-$(1).so: $(call objects,$(addprefix $(1)/,$(mpi_back_sources) checks.c)) $(shared_lib)
	$$(call step,LD)
	$(Q)$$(link) -shared -Wl,-z,now,-z,defs,--as-needed $$^ $$(mpi_libs_$(1))
endef

$(foreach f,$(mpi_flavours),$(eval $(call mpi_flavour,$(f))))
