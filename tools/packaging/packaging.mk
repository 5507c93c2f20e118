# SPDX-License-Identifier: MIT
#
# Installation, man pages and packages.
#
# Each word of $(installs) is VARIABLE[/SUBDIRECTORY]:FILE, and puts FILE in that directory. A file
# named *.in loses the suffix, and has @PREFIX@, @LIBDIR@ and their like filled in.

packaging := tools/packaging

commands := $(shell sed -n 's/^\t{ "\([a-z-]*\)", cmd_.*/\1/p' tools/ktau/main.c)
functions := $(shell sed -nE 's/^[a-z].*[ *](ktau_[a-z_]*[a-z])[^a-z_ ;].*/\1/p' include/ktau.h)

command_pages := $(patsubst %,$(O)/man/ktau-%.1,$(filter-out help,$(commands)))
function_pages := $(functions:%=$(O)/man/%.3)
pages := $(O)/man/ktau.1 $(O)/man/ktaud.1 $(command_pages) $(O)/man/libktau.3 $(function_pages) $(O)/man/ktau.7

installs += $(addprefix BINDIR:,$(tool)) \
	    $(addprefix LIBDIR:,$(O)/lib/$(SONAME) $(shared_lib) $(static_lib)) \
	    INCLUDEDIR:include/ktau.h INCLUDEDIR/linux:include/uapi/linux/ktau.h \
	    LIBDIR/pkgconfig:$(packaging)/ktau.pc.in \
	    $(addprefix LIBDIR/cmake/ktau:,$(wildcard $(packaging)/*.cmake.in)) \
	    $(addprefix PREFIX/lib/udev/rules.d:,$(wildcard $(packaging)/*.rules)) \
	    $(addprefix PREFIX/lib/systemd/user:,$(wildcard $(packaging)/*.service $(packaging)/*.service.in)) \
	    PREFIX/lib/systemd/system:$(packaging)/systemd/ktau@.service.in \
	    DATADIR/ktau:$(packaging)/systemd/prune-runs \
	    PREFIX/lib/sysusers.d:$(packaging)/sysusers/ktau.conf \
	    DATADIR/bash-completion/completions:$(packaging)/completion/ktau \
	    DATADIR/bash-completion/completions:$(packaging)/completion/ktau-dump \
	    $(addprefix DATADIR/ktau/metrics:,$(wildcard $(packaging)/metrics/*)) \
	    $(foreach page,$(pages),DATADIR/man/man$(subst .,,$(suffix $(page))):$(page))

# The module's source, where DKMS looks for it if PREFIX is /usr.
dkms_dir := PREFIX/src/ktau-$(KTAU_RELEASE)
dkms_sources = Kbuild $(shell find include/uapi kmod -name generated -prune -o -type f ! -name '.*' ! -name '*.o' -print)
dkms_installs = $(dkms_dir):$(packaging)/dkms.conf.in \
		$(foreach file,$(dkms_sources),$(dkms_dir)/$(dir $(file)):$(file))

.PHONY: install uninstall install-dkms uninstall-dkms man deb rpm
man: $(pages)

$(foreach variable,DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR KTAU_RELEASE,\
	  $(eval install uninstall install-dkms uninstall-dkms: export place_$(variable) = $$($(variable))))

install: all $(foreach entry,$(installs),$(lastword $(subst :, ,$(entry))))
install uninstall:
	$(Q)$(packaging)/place $@ $(installs)

install-dkms uninstall-dkms: %-dkms:
	$(Q)$(packaging)/place $* $(dkms_installs)

# The pages say what --help and the header say, so they cannot drift.
to_man = awk -v name=$(basename $(@F)) -v section=$(subst .,,$(suffix $@)) -v release=$(KTAU_RELEASE) \
	 -f $(packaging)/man/roff.awk -f $(packaging)/man/$(1).awk

$(O)/man/ktau.1 $(command_pages): $(O)/man/%.1: $(O)/bin/ktau $(wildcard $(packaging)/man/*.awk)
	$(call step,MAN)
	$(Q)LC_ALL=C $< help >$@.list && LC_ALL=C $< $(subst ktau-,,$(filter-out ktau,$*)) --help >$@.help
	$(Q)$(call to_man,help) $@.list $@.help >$@ && rm $@.list $@.help

$(O)/man/libktau.3: include/ktau.h $(wildcard $(packaging)/man/*.awk)
	$(call step,MAN)
	$(Q)$(call to_man,header) $< >$@

$(function_pages):
	$(Q)mkdir -p $(@D) && echo '.so man3/libktau.3' >$@

$(O)/man/ktaud.1:
	$(Q)mkdir -p $(@D) && echo '.so man1/ktau-daemon.1' >$@

$(O)/man/ktau.7: $(packaging)/man/ktau.7 Makefile
	$(call step,MAN)
	$(Q)sed 's/@KTAU_RELEASE@/$(KTAU_RELEASE)/' $< >$@

deb rpm:
	$(Q)O='$(O)' $(packaging)/$@ $(KTAU_RELEASE)
