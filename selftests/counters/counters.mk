# SPDX-License-Identifier: GPL-2.0
#
# Stand-ins for the module.

mock_catalog := selftests/counters/catalog.c
mock_wraps := -Wl,--wrap=syscall,--wrap=fopen

mocked_tests := $(addprefix $(O)/selftests/counters/host/,eventlist eventlist_random)

$(mocked_tests): $(call objects,$(mock_catalog))
$(mocked_tests): private link += $(mock_wraps)

programs: $(O)/selftests/counters/other_module.so
$(O)/selftests/counters/other_module.so: selftests/counters/other_module.c include/uapi/linux/ktau.h
	$(call step,CC)
	$(Q)$(CC) $(cppflags) $(warnings) $(CFLAGS) -fPIC -shared -o $@ $<
