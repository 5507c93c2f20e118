# SPDX-License-Identifier: GPL-2.0
#
# What tests of the reader share, a program through which tests in shell look into a timeline, and
# the fuzzer of all commands that read recordings:
#
#   make fuzz-reader [FUZZ_SECONDS=120]    needs clang and libclang-rt-dev

reader_checks := selftests/report/invariants.c selftests/report/read_commands.c
tool_parts := $(filter-out tools/ktau/main.c,$(tool_sources))
timeline_count := $(O)/selftests/report/timeline-count

$(O)/obj/selftests/report/%.o: flags := -Iselftests $(tool_cppflags)
# The archive comes again, for what only these objects use.
$(O)/selftests/report/host/reader_random: $(call objects,$(reader_checks) $(tool_parts)) $(protos:=.o)
$(O)/selftests/report/host/reader_random: private package_libs := $(internal_lib) $(package_libs) $(tool_libs)

$(O)/selftests/report/host/summary: $(call objects,$(tool_parts)) $(protos:=.o)
$(O)/selftests/report/host/summary: private package_libs := $(internal_lib) $(package_libs) $(tool_libs)

programs: $(timeline_count)
$(timeline_count): $(O)/%: $(O)/obj/%.o $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs)

fuzzed_tool_parts := $(wildcard $(patsubst %,tools/ktau/%.c,analysis/* analysis/*/* report/* report/*/* \
				  export/* export/*/* cmd/diff cmd/range cmd/when_find util/json_* util/table util/text))
fuzzed_tool_parts := $(filter $(tool_sources),$(fuzzed_tool_parts))
fuzzed_sources := selftests/report/fuzz_reader.c $(reader_checks) $(reader_sources) $(fuzzed_tool_parts)
fuzz_scenes := small killed plain tracer full no-regions job waits history

# What the harness compares would only mislead the fuzzer.
$(O)/fuzz/obj/%.o: guidance := fuzzer-no-link,
$(O)/fuzz/obj/selftests/%.o: guidance :=
$(O)/fuzz/obj/%.o: %.c $(protos:=.h)
	$(call step,CC)
	$(Q)clang $(cppflags) -Iselftests $(tool_cppflags) -O1 -g -MMD -MP -fno-sanitize-recover=all \
		-fsanitize=$(guidance)address,undefined -c -o $@ $<

$(O)/fuzz/reader: $(fuzzed_sources:%.c=$(O)/fuzz/obj/%.o) \
		  $(call objects,$(filter-out $(fuzzed_tool_parts),$(tool_parts))) $(protos:=.o) \
		  $(internal_lib)
	$(call step,LD)
	$(Q)clang -fsanitize=fuzzer,address,undefined -o $@ $^ $(package_libs) $(tool_libs)

$(O)/fuzz/reader-corpus/%.seed: $(O)/selftests/report/mock_recording-plain
	$(call step,SEED)
	$(Q)$< $@.run $* && head -c 8 /dev/zero | cat - $@.run/* >$@ && rm -r $@.run

$(O)/fuzz/reader-corpus/history.seed: $(O)/selftests/history/generate
	$(call step,SEED)
	$(Q)$< $@.run --seconds 5 --threads 2 hang@2+2 >/dev/null && \
		head -c 8 /dev/zero | cat - $@.run/* >$@ && rm -r $@.run

# To see why an input failed, give it to the program as its argument.
.PHONY: fuzz-reader
fuzz-reader: $(O)/fuzz/reader $(fuzz_scenes:%=$(O)/fuzz/reader-corpus/%.seed)
	TMPDIR=/dev/shm G_SLICE=always-malloc G_DEBUG=fatal-criticals \
	ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=2:allocator_release_to_os_interval_ms=-1 \
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=20480 -timeout=20 -malloc_limit_mb=32 \
		-entropic=0 -print_final_stats=1 -artifact_prefix=$(abspath $<)- $<-corpus

-include $(shell find $(O)/fuzz/obj -name '*.d' 2>/dev/null)
