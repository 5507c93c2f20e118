# SPDX-License-Identifier: GPL-2.0

unwind_objects := $(call objects,$(wildcard tools/ktau/unwind/*.c) selftests/unwind/sampler.c)
unwind_tests := $(patsubst %.c,$(O)/%,$(wildcard selftests/unwind/host/*.c))

$(call objects,selftests/unwind/sampler.c selftests/unwind/stacks_of.c): flags := $(test_cppflags)

$(O)/obj/libunwind-tests.a: $(unwind_objects)
	$(archive)

$(unwind_tests): $(O)/obj/libunwind-tests.a
$(unwind_tests): private LDLIBS += $(internal_lib) $(package_libs) $(tool_libs)

programs: $(O)/selftests/unwind/stacks_of
$(O)/selftests/unwind/stacks_of: $(O)/obj/selftests/unwind/stacks_of.o $(unwind_objects) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(tool_libs)

# The guest has no compiler. These have debug data whatever CFLAGS says, and need no other file.
unwind_subjects := $(addprefix $(O)/selftests/unwind/,cache sleeper)
programs: $(unwind_subjects)
$(unwind_subjects): $(O)/%: %.c
	$(call step,CC)
	$(Q)$(CC) -D_GNU_SOURCE $(warnings) -O2 -g -fomit-frame-pointer -static -pthread -o $@ $<
