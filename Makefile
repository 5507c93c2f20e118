# SPDX-License-Identifier: MIT
#
# User space. The module is built by Kbuild: make -C HEADERS M=$PWD modules
#
#   make                          the libraries, the tools and their man pages
#   make libs                     only the libraries, which need only glibc and liburcu's headers
#   make install, make uninstall  honour PREFIX, LIBDIR and DESTDIR
#   make install-dkms PREFIX=/usr the module's source for DKMS; also uninstall-dkms
#   make deb                      Debian packages, the module's among them, in build/deb/
#   make rpm                      the same as RPM packages, in build/rpm/
#   make bench                    see Documentation/reference/benchmark.md
#   make matrix                   test on every supported kernel, distribution and MPI
#   make coverage                 the lines and branches of user space that the tests reach
#   make fuzz                     fuzz every parser; honours TARGETS and MINUTES
#   make selftests                also the tests, the programs they measure and the examples
#   make kselftest-install        the module's tests, for run_kselftest.sh; honours INSTALL_PATH and KDIR
#
#   O=DIR       where everything is built
#   WERROR=1    warnings are errors
#   SANITIZE=1  AddressSanitizer and UndefinedBehaviorSanitizer, in a directory of their own;
#               likewise SANITIZE=thread for ThreadSanitizer, SANITIZE=coverage for gcov, and
#               SANITIZE=fuzz for libFuzzer

KTAU_RELEASE := 0.1.0
SONAME := libktau.so.1

ifeq ($(SANITIZE),1)
O ?= build/sanitize
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else ifeq ($(SANITIZE),thread)
O ?= build/tsan
# ThreadSanitizer does not model fences, and GCC warns of each.
sanitize := -fsanitize=thread -Wno-tsan
else ifeq ($(SANITIZE),coverage)
O ?= build/coverage
CFLAGS ?= -O1 -g
sanitize := --coverage -fprofile-update=atomic
else ifeq ($(SANITIZE),fuzz)
O ?= build/fuzz
CC := clang
CFLAGS ?= -O1 -g1
sanitize := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Unlike GCC, Clang objects to adding 0 to NULL, as a loop over an empty table does.
sanitize += -fno-sanitize=pointer-overflow
endif
O ?= build

# An empty one would put the build into /bin and /lib, and make takes a space to end a name.
ifneq ($(words $(O)),1)
$(error O is "$(O)"; name a directory without spaces to build in, or leave O out)
endif

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

# V=1 shows whole commands.
ifeq ($(V),1)
step = @mkdir -p $(@D)
else
step = @mkdir -p $(@D) && printf '  %-7s %s\n' $(1) $@
Q := @
endif

# Optional parts. One that is left out adds a variable's name to $(left_out), whose text make prints.
have_otf2 := $(shell $(PKG_CONFIG) --exists otf2 && echo 1)
have_libiberty := $(shell $(CC) $(CPPFLAGS) -E -include libiberty/demangle.h -x c /dev/null \
			  >/dev/null 2>&1 && echo 1)
without_otf2 := the export to OTF2: pkg-config finds no otf2
without_libiberty := the demangling of C++ names: there is no libiberty/demangle.h
left_out := $(if $(have_otf2),,without_otf2) $(if $(have_libiberty),,without_libiberty)

packages := glib-2.0 json-c libnl-genl-3.0 libprotobuf-c zlib $(if $(have_otf2),otf2)
package_cflags := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(packages)))
package_libs := $(shell $(PKG_CONFIG) --silence-errors --libs $(packages)) -lm
tool_libs := -ldw -lelf $(if $(have_libiberty),-liberty)

warnings := -Wall -Wextra -Wno-unused-parameter $(if $(filter 1,$(WERROR)),-Werror)
# Before version 11, GCC also misses fields in some designated initializers.
warnings += $(if $(filter 8 9 10,$(firstword $(subst ., ,$(shell $(CC) -dumpversion)))),\
		 -Wno-missing-field-initializers)
cppflags := -U_GNU_SOURCE -D_GNU_SOURCE= -DKTAU_RELEASE='"$(KTAU_RELEASE)"' -Iinclude -Iinclude/uapi \
	    -Iinclude/classic -Ilibktau
# Only the MPI back ends link liburcu. Everything else takes its macros.
URCU_CFLAGS ?= $(patsubst -I%,-idirafter %,$(shell $(PKG_CONFIG) --silence-errors --cflags liburcu))
cppflags := $(cppflags) $(URCU_CFLAGS)
include libktau/libc/libc.mk
# A function that is newer than the GLib of Debian 11 draws a warning.
tool_cppflags := -Itools/ktau -isystem $(O)/generated $(package_cflags) \
		 -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66 \
		 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_66 $(if $(have_libiberty),-DHAVE_LIBIBERTY)
common_flags = $(cppflags) $(CPPFLAGS) $(warnings) $(sanitize) -pthread $(flags) -MMD -MP
link = $(CC) $(CFLAGS) $(sanitize) -pthread $(LDFLAGS) -o $@

objects = $(patsubst %,$(O)/obj/%.o,$(basename $(1)))

lib_folders := base kernel events settings counters writer arena collect tracer \
	       tracer/annotate tracer/lifecycle
lib_sources := $(wildcard $(lib_folders:%=libktau/%/*.c))
reader_sources := $(wildcard tools/ktau/reader/*.c)
otf2_sources := $(wildcard tools/ktau/export/otf2/*.c)
tool_sources := $(filter-out $(otf2_sources) $(reader_sources),\
			     $(wildcard tools/ktau/*.c tools/ktau/*/*.c tools/ktau/*/*/*.c)) \
		$(call $(if $(have_otf2),filter-out,filter),%_absent.c,$(otf2_sources))
proto_sources := $(wildcard tools/ktau/export/*/*.proto)
protos := $(patsubst %.proto,$(O)/generated/%.pb-c,$(notdir $(proto_sources)))
vpath %.proto $(dir $(proto_sources))

shared_lib := $(if $(lib_sources),$(O)/lib/libktau.so)
static_lib := $(if $(lib_sources),$(O)/lib/libktau.a)
internal_lib := $(O)/obj/libktau-internal.a
tool := $(if $(tool_sources),$(O)/bin/ktau $(O)/bin/ktau-dump $(O)/bin/ktaud)

.PHONY: default all libs clean packages
default: all man
libs: $(shared_lib) $(static_lib)
all: libs $(tool)
	@$(foreach part,$(left_out),echo 'Leaving out $($(part)).' >&2;) :

define compile
	$(call step,CC)
	$(Q)$(CC) -std=gnu11 $(common_flags) $(CFLAGS) -c -o $@ $<
endef

define archive
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)
endef

$(O)/obj/%.o: %.c Makefile
	$(compile)

$(O)/obj/%.o: %.cc Makefile
	$(call step,CXX)
	$(Q)$(CXX) $(common_flags) $(CXXFLAGS) -c -o $@ $<

# The library. Sanitizers cannot be linked statically, so libktau.a never has them.

lib_flags := -fPIC -fvisibility=hidden -include libktau/libc/own_calls.h
version_script := $(wildcard libktau/libktau.map)

$(call objects,$(lib_sources)): flags := $(lib_flags)
$(O)/obj/static/%.o: flags := $(lib_flags) -DKTAU_STATIC
$(O)/obj/static/%.o: sanitize :=
$(O)/obj/static/%.o: %.c Makefile
	$(compile)

# A vfork child that execs would leave the sanitizer's marks on its parent's stack.
$(call objects,$(wildcard libktau/tracer/lifecycle/interpose*.c) libktau/wrap/io/exec.c): sanitize += \
	$(if $(filter 1,$(SANITIZE)),--param asan-stack=0 --param asan-instrument-allocas=0)

# nodelete: thread destructors and exit handlers outlive a dlclose().
# now: lazy binding is not safe in a signal handler.
$(O)/lib/$(SONAME): $(call objects,$(lib_sources) libktau/libc/next.c) $(version_script)
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-soname,$(SONAME) -Wl,-z,nodelete,-z,now,-z,defs \
		$(version_script:%=-Wl,--version-script=%) $(filter %.o,$^) $(LDLIBS)

$(O)/lib/libktau.so: $(O)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(O)/lib/libktau.a: $(call objects,$(lib_sources:%=static/%))
	$(archive)

# The library's hidden functions and the recording reader, for the tool and the tests.
$(internal_lib): $(call objects,$(filter-out libktau/tracer/lifecycle/interpose%,$(lib_sources)) $(reader_sources))
	$(archive)

# The tool.

packages:
	@$(PKG_CONFIG) --print-errors --exists $(packages) || \
		{ echo 'Libraries are missing. On Debian, run: tools/bootstrap build-deps' >&2; exit 1; }

$(call objects,$(tool_sources) $(reader_sources)): flags := $(tool_cppflags)
$(call objects,$(tool_sources) $(reader_sources)): | packages
$(call objects,$(tool_sources)): $(protos:=.h)

# Its name says which optional libraries there are, so one that is installed later gets used.
found := $(O)/obj/found-otf2$(have_otf2)-libiberty$(have_libiberty)
$(call objects,$(otf2_sources) tools/ktau/analysis/demangle.c tools/ktau/unwind/names.c): $(found)
.PHONY: $(filter-out $(wildcard $(found)),$(found))
$(found):
	$(Q)mkdir -p $(@D) && rm -f $(@D)/found-* && touch $@

$(O)/generated/%.pb-c.c $(O)/generated/%.pb-c.h: %.proto | packages
	$(call step,PROTOC)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(O)/generated/%.o: flags := $(tool_cppflags)
$(O)/generated/%.o: $(O)/generated/%.c $(protos:=.h)
	$(compile)

$(O)/bin/ktau: $(call objects,$(tool_sources)) $(protos:=.o) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(tool_libs) $(LDLIBS)

$(O)/bin/ktau-dump $(O)/bin/ktaud: $(O)/bin/ktau
	$(Q)ln -sf ktau $@

holds_source = $(findstring $(subst //,/,^$(realpath $(O))/),^$(CURDIR)/)

clean:
	$(if $(and $(realpath $(O)),$(holds_source)),$(error O=$(O) holds the source, so it is not removed))
	rm -rf $(O)

# A part with rules of its own keeps them beside its sources. packaging.mk reads their lists.
include $(filter-out libktau/libc/%,$(wildcard libktau/*/*.mk))
include $(wildcard libktau/*/*/*.mk selftests/*.mk selftests/*/*.mk)
include python/python.mk tools/gather/gather.mk tools/ktau/report/html/html.mk
include tools/packaging/packaging.mk
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
