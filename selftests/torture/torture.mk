# SPDX-License-Identifier: GPL-2.0
#
# make torture [MINUTES=30] [SEED=N] [PARTS=...]: see selftests/torture/run.

storm := $(O)/selftests/torture/storm
storm_objects := $(call objects,$(wildcard selftests/torture/*.c))

$(storm_objects): flags := $(test_cppflags)

$(storm): $(storm_objects) $(helper_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(libc_pty_libs) $(LDLIBS)

selftests: $(storm)

.PHONY: torture
torture:
	@selftests/torture/run
