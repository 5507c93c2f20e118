# SPDX-License-Identifier: GPL-2.0
#
# The programs that the wrappers' tests measure. Each needs flags of its own.

pending_test := selftests/wrap/host/wrap_mpi_pending
$(call objects,$(pending_test)): flags += -I$(mpi_dir)/abi
$(O)/$(pending_test): $(call objects,abi/$(mpi_dir)/pending)
$(O)/$(pending_test): private LDLIBS += $(urcu_libs)

# A cross build has only a C compiler, and runs none of those tests.
ifneq ($(CXX),)

wrapped := $(O)/selftests/wrap
wrapped_cflags = -U_GNU_SOURCE -D_GNU_SOURCE= -O2 -g $(warnings) -pthread $(libc_cppflags) -Ilibktau
instrument := -finstrument-functions
linked = $(call with_libktau,../../lib)
beside = -Wl,-rpath,'$$ORIGIN'

# $(call wrapped_program,NAME,COMPILER,SOURCES,FLAGS,MORE-PREREQUISITES)
define wrapped_program
library-programs: $(wrapped)/$(1)
$(wrapped)/$(1): $(addprefix selftests/wrap/,$(3)) selftests/wrap/check.h $(5)
	$$(call step,CC)
	$$(Q)$(2) $$(wrapped_cflags) -o $$@ $(addprefix selftests/wrap/,$(3)) $(4) $$(LDLIBS)
endef
wrapped_add = $(eval $(call wrapped_program,$(1),$(2),$(3),$(4),$(5)))

$(call wrapped_add,io_forms,$(CC),io_forms.c,-U_FORTIFY_SOURCE)
$(call wrapped_add,io_forms_fortify2,$(CC),io_forms.c,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
# An older toolchain takes level 3 for 2, with a warning.
$(call wrapped_add,io_forms_fortify3_64,$(CC),io_forms.c,\
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -D_FILE_OFFSET_BITS=64 -Wno-cpp)
$(call wrapped_add,io_names,$(CC),io_names.c)
$(call wrapped_add,io_libc,$(CC),io_libc.c)
$(call wrapped_add,io_faults,$(CC),io_faults.c,-lrt)
$(call wrapped_add,io_neighbour.so,$(CC),io_neighbour.c,-shared -fPIC)
$(call wrapped_add,allocator.so,$(CC),allocator.c,-shared -fPIC -Iinclude)
$(call wrapped_add,early_eof.so,$(CC),early_eof.c,-shared -fPIC)
$(call wrapped_add,io_streams,$(CXX),io_streams.cc,-O0)

$(call wrapped_add,functions,$(CC),functions.c namesake.c,$(instrument) $$(beside))
$(call wrapped_add,functions_linked,$(CC),functions.c namesake.c,\
	$(instrument) -O0 -no-pie -fno-pie $$(sanitize) $$(linked),$(shared_lib))
$(call wrapped_add,functions_static,$(CC),functions.c namesake.c,\
	$(instrument) -DNO_PLUGINS -static $(static_lib),$(static_lib))
$(foreach name,a b,$(call wrapped_add,plugin_$(name).so,$(CC),plugin.c,\
	$(instrument) -shared -fPIC -Xlinker --build-id -DNAME=inside_$(name)))
$(call wrapped_add,fibers,$(CC),fibers.c,$(instrument))
$(call wrapped_add,fibers_static,$(CC),fibers.c,$(instrument) -static $(static_lib),$(static_lib))
$(call wrapped_add,fibers_regions,$(CC),fibers.c,-DREGIONS -Iinclude $$(linked),$(shared_lib))
$(call wrapped_add,exceptions,$(CXX),exceptions.cc,$(instrument))
# This compiler is always the system's, and so is its libc.
$(call wrapped_add,exceptions_clang,clang++,exceptions.cc,$(instrument))
$(wrapped)/exceptions_clang: private override LDLIBS :=
$(call wrapped_add,plain_names,$(CC),plain_names.c,\
	$$(cppflags) $$(sanitize) libktau/wrap/functions/plain_name.c,\
	libktau/wrap/functions/plain_name.c)

library-programs: $(wrapped)/fortran
$(wrapped)/fortran: selftests/wrap/fortran.f90 $(O)/lib/libktau-fortran.a $(shared_lib)
	$(call step,FC)
	$(Q)$(FC) -O1 $(instrument) -I$(O)/fortran -J$(@D) -o $@ $< -L$(O)/lib -lktau-fortran \
		$(sanitize) $(linked) $(LDLIBS)

# The upcalls are compiled as C, against a stand-in for UPC.
gasp_driver_flags = -Iselftests/wrap/upc -Wno-unknown-pragmas $(sanitize) \
		    -x c libktau/wrap/gasp/gasp_upcalls.upc -x none
gasp_driver_needs := libktau/wrap/gasp/gasp_upcalls.upc $(wildcard selftests/wrap/upc/*.h) $(shared_lib)

$(call wrapped_add,gasp_gnu,$(CC),gasp_driver.c,\
	$$(gasp_driver_flags) -L$(O)/lib -lktau-gasp $$(linked),$(gasp_driver_needs) $(gasp_lib))
$(call wrapped_add,gasp_berkeley,$(CC),gasp_driver.c,\
	-DBERKELEY_TAGS $$(gasp_driver_flags) $(gasp_archive) $$(linked),$(gasp_driver_needs) $(gasp_archive))
$(call wrapped_add,gasp_native,$(CC),gasp_driver.c,\
	-DTAG_SHIFT=5000 -DKTAU_GASP_HEADER -Ilibktau libktau/wrap/gasp/events.c $$(gasp_driver_flags) \
	$(gasp_archive) $$(linked),$(gasp_driver_needs) $(gasp_archive))

endif
