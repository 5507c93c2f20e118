# SPDX-License-Identifier: GPL-2.0
#
# Tests, the programs that they measure, and the examples. A file's name says how it is linked:
#
#   */host/NAME.c, */guest/NAME.c           the helpers of lib/ and the library's internals
#   */host/api_NAME.c, */guest/api_NAME.c   the helpers and libktau.so
#   programs/NAME.c, programs/NAME.cc       libktau.so
#   programs/NAME-static.c                  libktau.a, fully static
#   */NAME-plain.c                          no libktau

test_sources := $(wildcard selftests/*/host/*.c selftests/*/guest/*.c)
helper_sources := $(wildcard selftests/lib/*.c)
program_sources := $(sort $(wildcard selftests/programs/*.c selftests/*/*-plain.c \
				     $(if $(CXX),selftests/programs/*.cc)))
example_sources := $(wildcard Documentation/examples/*.c)

tests := $(test_sources:%.c=$(O)/%)
api_tests := $(foreach test,$(tests),$(if $(filter api_%,$(notdir $(test))),$(test)))
programs := $(addprefix $(O)/,$(basename $(program_sources)))
examples := $(example_sources:Documentation/%.c=$(O)/%)
helper_lib := $(O)/obj/libselftests.a
harness := $(O)/kselftest/kselftest_harness.h

test_cppflags := -Iselftests -Iselftests/lib -isystem $(O)/kselftest $(tool_cppflags)

# $(call with_libktau,PATH): link libktau.so, found at PATH from the program, even if it is not called.
with_libktau = -L$(O)/lib -Wl,-rpath,'$$ORIGIN/$(1)' \
	       -Wl,--push-state,--no-as-needed -lktau -Wl,--pop-state

# library-programs are those that need nothing but the libraries.
.PHONY: selftests examples programs library-programs
selftests: all examples programs $(tests)
programs: library-programs
library-programs: $(programs)
examples: $(examples)

# A case's 30 seconds are too few on a busy emulator; selftests/run limits each program.
$(harness):
	$(call step,FETCH)
	$(Q)dir=$$(tools/vm/fetch scripts)/tools/testing/selftests && \
		cp -r "$$dir/kselftest.h" "$$dir/run_kselftest.sh" "$$dir/kselftest" $(@D) && \
		sed '/define TEST_TIMEOUT_DEFAULT/s/30/240/' "$$dir/$(@F)" >$@

$(call objects,$(test_sources) $(helper_sources) $(program_sources)): flags := $(test_cppflags)
$(call objects,$(test_sources) $(helper_sources)): | $(harness)

$(helper_lib): $(call objects,$(helper_sources))
	$(archive)

$(filter-out $(api_tests),$(tests)): $(O)/%: $(O)/obj/%.o $(helper_lib) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(libc_pty_libs) $(LDLIBS)

$(api_tests): $(O)/%: $(O)/obj/%.o $(helper_lib) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) $< $(helper_lib) $(call with_libktau,../../../lib) $(package_libs) -lrt $(LDLIBS)

$(patsubst %.cc,$(O)/%,$(filter %.cc,$(program_sources))): private override CC := $(CXX)
$(O)/obj/%-static.o $(O)/%-static: private sanitize :=

$(filter %-static,$(programs)): $(O)/%: $(O)/obj/%.o $(static_lib)
	$(call step,LD)
	$(Q)$(link) -static $^ -lm $(LDLIBS)

$(filter %-plain,$(programs)): $(O)/%: $(O)/obj/%.o
	$(call step,LD)
	$(Q)$(link) $< -lm $(LDLIBS)

$(filter-out %-static %-plain,$(programs)): $(O)/%: $(O)/obj/%.o $(shared_lib)
	$(call step,LD)
	$(Q)$(link) $< $(call with_libktau,../../lib) -lm $(LDLIBS)

$(examples): $(O)/%: $(O)/obj/Documentation/%.o $(shared_lib)
	$(call step,LD)
	$(Q)$(link) $< $(call with_libktau,../lib) -lm $(LDLIBS)

# make kselftest-install INSTALL_PATH=DIR [KDIR=HEADERS]: see Documentation/internals/testing.md.
INSTALL_PATH ?= $(O)/kselftest_install
KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: kselftest-install
kselftest-install: selftests
	$(Q)modules=$$(O='$(O)' KTAU_FAULT_INJECTION=1 tools/vm/modules '$(KDIR)') && \
		O='$(O)' KTAU_MODULES=$$modules selftests/install '$(INSTALL_PATH)'

# The test of the installation takes these two.
programs: $(O)/selftests/kmod/guest/kmod_requests $(O)/selftests/counters/guest/api_counters_reads

.PHONY: coverage
coverage:
	$(Q)O='$(O)' selftests/coverage $(WHERE)

# For tools/lint: the headers that the build makes, and the flags that find them.
.PHONY: generated cppflags
generated: $(harness) $(protos:=.h)
cppflags:
	@: $(info $(cppflags) $(test_cppflags) $(python_cppflags))
