# SPDX-License-Identifier: GPL-2.0
#
# make bench [SERIES='6.1 6.12 newest native'] [ROWS='counter ...']: see Documentation/reference/benchmark.md.

bench := $(O)/selftests/bench
bench_sources := $(wildcard selftests/bench/programs/*.c)
bench_programs := $(bench_sources:selftests/bench/programs/%.c=$(bench)/%)

.PHONY: bench bench-programs
bench:
	$(Q)O='$(O)' ROWS='$(ROWS)' selftests/bench/run $(SERIES)

bench-programs: $(O)/selftests/report/mock_recording-plain $(O)/selftests/programs/growth
bench-programs: $(O)/selftests/history/generate
bench-programs: all $(bench_programs) $(bench)/fentry $(bench)/fentry.bpf.o

$(call objects,selftests/bench/traced.c): flags := -pg
$(bench)/loop: $(call objects,selftests/bench/traced.c)

$(bench_programs): $(bench)/%: $(O)/obj/selftests/bench/programs/%.o \
		$(call objects,selftests/bench/clock.c) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) $(filter %.o,$^) $(call with_libktau,../../lib)

$(bench)/fentry: $(O)/%: $(O)/obj/%.o
	$(call step,LD)
	$(Q)$(link) $< -lbpf

$(bench)/fentry.bpf.o: selftests/bench/fentry.bpf.c selftests/bench/fentry.h
	$(call step,BPF)
	$(Q)clang -target bpf -O2 -g -Wall -I/usr/include/$$($(CC) -print-multiarch) -c -o $@ $<
