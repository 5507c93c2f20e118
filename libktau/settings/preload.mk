# SPDX-License-Identifier: MIT
#
# The libraries without code that ktau run preloads: see KTAU_STUB_PREFIX in preload.h.

stub := $(O)/lib/ktau/libktau-preload
stubs := $(stub)-functions.so $(stub)-io.so $(stub)-mpi.so $(stub)-openmp.so $(stub)-python.so

$(stub)-functions.so: auxiliary := $(SONAME)
$(stub)-io.so: auxiliary := libktau-io.so
$(stub)-mpi.so: auxiliary := libktau-mpi.so.1
$(stub)-openmp.so: auxiliary := libktau-openmp.so
$(stub)-python.so: auxiliary := libktau-python.so

stub_object := $(call objects,libktau/settings/stub/stub.c)
$(stub_object): flags := -fPIC
$(stub_object): sanitize :=

$(stubs): $(stub_object) libktau/settings/preload.mk
	$(call step,LD)
	$(Q)$(CC) $(LDFLAGS) -shared -nostdlib -Wl,--auxiliary='$$ORIGIN/../$(auxiliary)' -o $@ $<

libs: $(stubs)
installs += $(addprefix LIBDIR/ktau:,$(stubs))
