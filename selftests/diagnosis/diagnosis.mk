# SPDX-License-Identifier: GPL-2.0
#
#   make diagnosis [CASES='redis_fork sqlite']    every planted cause, or those; CI has the quick ones

# Findings must give its lines, and its time must not depend on the options of the build.
$(call objects,selftests/diagnosis/slowdown-plain.c): override CFLAGS := -O2 -g
$(O)/obj/selftests/diagnosis/slowdown-plain.o $(O)/selftests/diagnosis/slowdown-plain: private sanitize :=

.PHONY: diagnosis
diagnosis:
	$(Q)O='$(O)' V=1 KTAU_DIAGNOSIS='$(or $(CASES),all)' KTAU_TEST_LIMIT_S=3600 LIMIT_S=3600 \
		selftests/run host diagnosis
