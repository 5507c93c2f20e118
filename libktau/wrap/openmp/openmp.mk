# SPDX-License-Identifier: MIT
#
# libktau-openmp. It links no runtime. The part for OMPT needs omp-tools.h, which comes with LLVM's.
#
#   OMP_TOOLS_H=FILE   that header, if it is not found; or empty, to do without

openmp_dir := libktau/wrap/openmp

OMP_TOOLS_H ?= $(lastword $(sort $(wildcard /usr/include/omp-tools.h \
		$(addsuffix /clang/*/include/omp-tools.h,/usr/lib/llvm-*/lib /usr/lib /usr/lib64))))
omp_tools_h := $(OMP_TOOLS_H)
without_ompt := --openmp for programs built by Clang: there is no omp-tools.h
left_out += $(if $(omp_tools_h),,without_ompt)

openmp_lib := $(O)/lib/libktau-openmp.so
openmp_objects := $(call objects,$(wildcard $(openmp_dir)/*.c))

$(openmp_objects): flags := $(lib_flags) -fno-plt -fno-lto
# Clang's folder of headers must not displace the compiler's own.
$(call objects,$(openmp_dir)/ompt.c): flags += $(if $(omp_tools_h),-idirafter $(dir $(omp_tools_h)),-DWITHOUT_OMPT)

# Its name says whether there is a header, so one that is installed later gets used.
openmp_found := $(O)/obj/ompt-$(if $(omp_tools_h),found,absent)
$(call objects,$(openmp_dir)/ompt.c): $(openmp_found)
.PHONY: $(filter-out $(wildcard $(openmp_found)),$(openmp_found))
$(openmp_found):
	$(Q)mkdir -p $(@D) && rm -f $(@D)/ompt-* && touch $@

# auxiliary: as for libktau-io. static-libgcc: the program need not load the unwinder's library.
$(openmp_lib): private wrapper_ldflags := -Wl,--auxiliary=$(SONAME) -static-libgcc \
					  -Wl,--version-script=$(openmp_dir)/openmp.map
$(openmp_lib): $(openmp_objects) $(call objects,libktau/libc/next.c libktau/libc/objects.c) \
	       $(shared_lib) $(openmp_dir)/openmp.map
	$(link_wrapper)

libs: $(openmp_lib)
installs += LIBDIR:$(openmp_lib)
