# SPDX-License-Identifier: GPL-2.0

bench-programs: $(O)/selftests/bench/wrapped

$(call objects,selftests/bench/wrapped.c): flags := -finstrument-functions
$(O)/selftests/bench/wrapped: $(call objects,selftests/bench/wrapped.c)
	$(call step,LD)
	$(Q)$(link) $^
