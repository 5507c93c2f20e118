# SPDX-License-Identifier: GPL-2.0
#
# Stand-ins for the module, and the fuzzer of event lists:
#
#   make fuzz-eventlist [FUZZ_SECONDS=120]    needs clang and libclang-rt-dev

mock_catalog := selftests/mocks/catalog.c
mock_wraps := -Wl,--wrap=syscall,--wrap=fopen

$(O)/selftests/host/eventlist $(O)/selftests/host/eventlist_random: $(call objects,$(mock_catalog))
$(O)/selftests/host/eventlist $(O)/selftests/host/eventlist_random: private link += $(mock_wraps)

programs: $(O)/selftests/mocks/other_module.so
$(O)/selftests/mocks/other_module.so: selftests/mocks/other_module.c include/uapi/linux/ktau.h
	$(call step,CC)
	$(Q)$(CC) $(cppflags) $(warnings) $(CFLAGS) -fPIC -shared -o $@ $<

FUZZ_SECONDS ?= 120

$(O)/fuzz/eventlist: selftests/fuzz/eventlist.c $(mock_catalog) libktau/kernel/device.c libktau/base/error.c \
		     $(wildcard libktau/events/eventlist*.[ch] libktau/events/resolve*.[ch])
	$(call step,CC)
	$(Q)clang $(cppflags) -Iselftests -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(mock_wraps) -o $@ $(filter %.c,$^)

.PHONY: fuzz-eventlist
fuzz-eventlist: $(O)/fuzz/eventlist
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=20 \
		-dict=selftests/fuzz/eventlist.dict -artifact_prefix=$(abspath $<)-
