# SPDX-License-Identifier: GPL-2.0
#
# Programs through which tests in shell look into a recording.

reader_programs := $(patsubst %.c,$(O)/%,$(wildcard selftests/readers/*.c))

programs selftests: $(reader_programs)
$(reader_programs:$(O)/%=$(O)/obj/%.o): flags := $(tool_cppflags)

$(reader_programs): $(O)/%: $(O)/obj/%.o $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs)
