# SPDX-License-Identifier: MIT
#
# The classic API: an archive that TAU links as -lktau, so it has a directory of its own.

classic_sources := $(wildcard libktau/classic/*.c)
classic_needs := $(filter-out %/warn.c,$(wildcard $(patsubst %,libktau/%/*.c,base kernel events counters)))
classic_headers := $(wildcard include/classic/linux/ktau/*.h)
classic_lib := $(O)/lib/classic/libktau.a

OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

libs: $(classic_lib)

# One object, in which all but the classic functions are local. It has nothing that records, and
# never meets a libktau.so in the same program.
$(O)/obj/classic.o: $(call objects,$(addprefix static/,$(classic_sources) $(classic_needs)))
	$(call step,LD)
	$(Q)$(CC) -r -nostdlib -o $@ $^
	$(Q)$(OBJCOPY) --localize-hidden --wildcard -L 'ktau_counters_*' -L ktau_last_error \
		-L ktau_may_call $@

$(classic_lib): $(O)/obj/classic.o
	$(archive)

installs += LIBDIR/ktau/classic:$(classic_lib) \
	    INCLUDEDIR/ktau/classic:include/classic/ktau_proc_interface.h \
	    $(addprefix INCLUDEDIR/ktau/classic/linux/ktau:,$(classic_headers))

# Tests named classic* use it as a client does.
$(O)/selftests/counters/guest/classic $(O)/selftests/counters/host/classic_profiles: $(classic_lib)
