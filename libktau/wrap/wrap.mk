# SPDX-License-Identifier: MIT
#
# The function hooks, which are part of libktau; libktau-io; libktau-gasp; the Fortran module.
#
#   GASP_INCLUDE=DIR   take GASP's tags from the gasp_upc.h in DIR; give it an O= of its own
#   FC=COMPILER        for the Fortran module, which is left out if there is no such program

wrap := libktau/wrap

# Wrappers define the plain, fortified and 64-bit form of a call each by its own name.
wrap_flags := $(lib_flags) -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS -fno-plt

define link_wrapper
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-soname,$(@F) -Wl,-z,nodelete,-z,now,-z,defs -Wl,-rpath,'$$ORIGIN' \
		$(wrapper_ldflags) $(filter-out %.map,$^) $(LDLIBS)
endef

function_sources := $(wildcard $(wrap)/functions/*.c) libktau/libc/dso.c libktau/libc/objects.c
# These need the dynamic loader.
function_sources_shared := %/interpose.c %/bindings.c %/objects.c

$(call objects,$(function_sources)): flags := $(wrap_flags)
$(O)/lib/$(SONAME): $(call objects,$(function_sources))
$(O)/lib/libktau.a: $(call objects,$(addprefix static/,\
			$(filter-out $(function_sources_shared),$(function_sources))))

io_lib := $(O)/lib/libktau-io.so
io_objects := $(call objects,$(wildcard $(wrap)/io/*.c) libktau/libc/next.c)

$(io_objects): flags := $(wrap_flags) -fexceptions
# The loader puts an auxiliary library just ahead of the one that names it. As a mere dependency
# libktau would come after libc, and miss _exit() and exec.
$(io_lib): private wrapper_ldflags := -Wl,--auxiliary=$(SONAME) $(libc_io_ldflags) \
				      -Wl,--version-script=$(libc_io_versions)
$(io_lib): $(call objects,libktau/libc/objects.c)
$(io_lib): $(io_objects) $(shared_lib) $(libc_io_versions)
	$(link_wrapper)

gasp_lib := $(O)/lib/libktau-gasp.so
gasp_archive := $(O)/lib/libktau-gasp.a
gasp_objects := $(call objects,$(wildcard $(wrap)/gasp/*.c))

$(gasp_objects): flags := $(lib_flags) $(if $(GASP_INCLUDE),-DKTAU_GASP_HEADER -isystem '$(GASP_INCLUDE)')
$(gasp_lib).1: $(gasp_objects) $(shared_lib)
	$(link_wrapper)

$(gasp_lib): $(gasp_lib).1
	$(Q)ln -sf $(<F) $@

$(gasp_archive): $(gasp_objects)
	$(archive)

ifeq ($(origin FC),default)
FC := gfortran
endif
FFLAGS ?= -O2 -g
fortran_lib := $(if $(and $(FC),$(shell command -v $(firstword $(FC)))),$(O)/lib/libktau-fortran.a)
without_fortran := the Fortran module: there is no $(FC)
left_out += $(if $(FC),$(if $(fortran_lib),,without_fortran))

# The compiler writes ktau.mod where it runs. -frecursive keeps variables off shared memory.
$(O)/fortran/ktau.o: $(wrap)/fortran/ktau.f90
	$(call step,FC)
	$(Q)cd $(@D) && $(FC) $(FFLAGS) -fPIC -frecursive -c -o $(@F) '$(abspath $<)' && touch ktau.mod
$(O)/fortran/ktau.mod: $(O)/fortran/ktau.o ;

$(O)/lib/libktau-fortran.a: $(O)/fortran/ktau.o
	$(archive)

wrap_libs := $(io_lib) $(gasp_lib).1 $(gasp_lib) $(gasp_archive) $(fortran_lib)

libs: $(wrap_libs)
installs += $(addprefix LIBDIR:,$(wrap_libs)) \
	    $(if $(fortran_lib),INCLUDEDIR/ktau:$(O)/fortran/ktau.mod) \
	    DATADIR/ktau:$(wrap)/fortran/ktau.f90 DATADIR/ktau:$(wrap)/gasp/gasp_upcalls.upc

# The tool preloads these libraries.
$(call objects,tools/ktau/run/preload.c): flags += -DMULTIARCH='"$(shell $(CC) -print-multiarch)"'
