# SPDX-License-Identifier: GPL-2.0
#
# The reader's promises, and its fuzzer, which also prints reports and exports:
#
#   make fuzz-reader [FUZZ_SECONDS=120]    needs clang and libclang-rt-dev

reader_promises := selftests/reader/promises.c

$(call objects,$(reader_promises)): flags := $(tool_cppflags)
# The archive comes again, for what only the promises use.
$(O)/selftests/host/reader_random: $(call objects,$(reader_promises))
$(O)/selftests/host/reader_random: private package_libs := $(internal_lib) $(package_libs)

fuzz_reader_sources := selftests/fuzz/reader.c $(reader_promises) $(reader_sources) \
		       $(wildcard $(addprefix tools/ktau/,report/*.c export/*.c table.c text.c))
fuzz_reader_rest := $(filter-out tools/ktau/main.c $(fuzz_reader_sources),$(tool_sources))

$(O)/fuzz/obj/%.o: %.c $(protos:=.h)
	$(call step,CC)
	$(Q)clang $(cppflags) -Iselftests $(tool_cppflags) -O1 -g -MMD -MP -fno-sanitize-recover=all \
		-fsanitize=fuzzer-no-link,address,undefined -c -o $@ $<

$(O)/fuzz/reader: $(fuzz_reader_sources:%.c=$(O)/fuzz/obj/%.o) \
		  $(call objects,$(fuzz_reader_rest)) $(protos:=.o) $(internal_lib)
	$(call step,LD)
	$(Q)clang -fsanitize=fuzzer,address,undefined -o $@ $^ $(package_libs)

.PHONY: fuzz-reader
fuzz-reader: $(O)/fuzz/reader $(O)/selftests/programs/mock_recording-plain
	mkdir -p $<-corpus
	for scene in small planted killed plain tracer; do $(word 2,$^) $<-corpus/$$scene $$scene; done
	G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=20 \
		-malloc_limit_mb=64 -close_fd_mask=2 -artifact_prefix=$(abspath $<)- $<-corpus

-include $(shell find $(O)/fuzz/obj -name '*.d' 2>/dev/null)
