# SPDX-License-Identifier: GPL-2.0
#
# What tests of the reader share, and a program through which tests in shell look into a timeline.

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
