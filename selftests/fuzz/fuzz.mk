# SPDX-License-Identifier: GPL-2.0
#
#   make fuzz [TARGETS='reader names'] [MINUTES=10]    see the script "run" here
#
# With SANITIZE=fuzz the targets are linked with libFuzzer. In any other build they only replay the
# files that they are given, which host/fuzz_seeds.sh does.

fuzz := selftests/fuzz
fuzzers := $(patsubst %.c,$(O)/%,$(wildcard $(fuzz)/fuzz_*.c))
fuzzer = $(addprefix $(O)/$(fuzz)/fuzz_,$(1))
fuzzed_tool := $(O)/obj/libktau-tool.a

$(call objects,$(wildcard $(fuzz)/*.c)): flags := -Iselftests $(tool_cppflags)

$(fuzzed_tool): $(call objects,$(filter-out tools/ktau/main.c,$(tool_sources))) $(protos:=.o)
	$(archive)

# Calls of each function in $(fuzz_mocks) go to its __wrap_FUNCTION().
fuzz_mocks := exit
$(call fuzzer,binaries): $(call objects,$(fuzz)/symbol_values.c libktau/settings/preload_program.c \
			   $(addprefix libktau/wrap/functions/,debug_file elf_file suffixes symbols))
$(call fuzzer,binaries): private fuzz_mocks += mmap munmap g_spawn_sync
$(call fuzzer,collector): $(call objects,selftests/report/invariants.c)
$(call fuzzer,collector): private fuzz_mocks += unwind_client_add unwind_client_has_room
$(call fuzzer,lists): $(call objects,selftests/counters/catalog.c)
$(call fuzzer,lists): private fuzz_mocks += syscall fopen
$(call fuzzer,names): $(call objects,$(addprefix libktau/wrap/functions/,patterns plain_name suffixes))
$(call fuzzer,reader): $(call objects,selftests/report/invariants.c selftests/report/read_commands.c)
$(call fuzzer,settings): $(call objects,libktau/wrap/functions/patterns.c libktau/wrap/io/exec.c \
			   $(fuzz)/wrapper_settings.c) $(gasp_objects)
$(call fuzzer,settings): private fuzz_mocks += fopen
$(call objects,$(fuzz)/wrapper_settings.c): flags += -I$(mpi_dir)/abi
$(call fuzzer,settings system): $(call objects,$(fuzz)/mock_files.c)
$(call fuzzer,settings system): private fuzz_mocks += syscall g_file_get_contents
$(call fuzzer,system): private fuzz_mocks += statfs g_file_test g_spawn_sync g_spawn_command_line_sync klogctl

ifeq ($(SANITIZE),fuzz)
$(fuzzers): private LDLIBS += -fsanitize=fuzzer
$(call fuzzer,binaries collector reader): $(call objects,$(fuzz)/mutate.c)
# What the checks compare would only mislead the fuzzer.
$(call objects,$(fuzz)/mutate.c $(fuzz)/fuzz.c $(reader_checks)): sanitize += -fno-sanitize=fuzzer-no-link
else
$(fuzzers): $(call objects,$(fuzz)/replay.c)
endif

$(fuzzers): $(O)/%: $(O)/obj/%.o $(O)/obj/$(fuzz)/fuzz.o $(fuzzed_tool) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $(filter %.o,$^) $(filter %.a,$^) $(package_libs) $(tool_libs) \
		$(fuzz_mocks:%=-Wl,--wrap=%) $(LDLIBS)

$(O)/$(fuzz)/collector_seed: $(O)/obj/$(fuzz)/collector_seed.o
	$(call step,LD)
	$(Q)$(link) $<

.PHONY: fuzz seed-programs
seed-programs: $(addprefix $(O)/selftests/,fuzz/collector_seed history/generate history/scenes \
		 history/uneven diagnosis/mock_threads-plain report/mock_recording-plain)
programs: $(fuzzers) seed-programs

fuzz:
	$(Q)O='$(O)' MINUTES='$(MINUTES)' $(fuzz)/run $(TARGETS)
