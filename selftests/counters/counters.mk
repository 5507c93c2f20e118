# SPDX-License-Identifier: GPL-2.0
#
# Stand-ins for the module, and the fuzzer of event lists:
#
#   make fuzz-eventlist [FUZZ_SECONDS=120]    needs clang and libclang-rt-dev

mock_catalog := selftests/counters/catalog.c
mock_wraps := -Wl,--wrap=syscall,--wrap=fopen

mocked_tests := $(addprefix $(O)/selftests/counters/host/,eventlist eventlist_random)

$(mocked_tests): $(call objects,$(mock_catalog))
$(mocked_tests): private link += $(mock_wraps)

programs: $(O)/selftests/counters/other_module.so
$(O)/selftests/counters/other_module.so: selftests/counters/other_module.c include/uapi/linux/ktau.h
	$(call step,CC)
	$(Q)$(CC) $(cppflags) $(warnings) $(CFLAGS) -fPIC -shared -o $@ $<

FUZZ_SECONDS ?= 120

$(O)/fuzz/eventlist: selftests/counters/fuzz_eventlist.c $(mock_catalog) libktau/kernel/device.c libktau/base/error.c \
		     $(wildcard libktau/events/eventlist*.[ch] libktau/events/resolve*.[ch])
	$(call step,CC)
	$(Q)clang $(cppflags) -Iselftests -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(mock_wraps) -o $@ $(filter %.c,$^)

.PHONY: fuzz-eventlist
fuzz-eventlist: $(O)/fuzz/eventlist
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=20 \
		-dict=selftests/counters/eventlist.dict -artifact_prefix=$(abspath $<)-
