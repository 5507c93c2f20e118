# SPDX-License-Identifier: GPL-2.0
#
# make abi: after an addition to an interface, bring its description up to date.

.PHONY: abi
abi: $(O)/lib/$(SONAME)
	abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-corpus-path \
		--no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash \
		--out-file selftests/compat/libktau.abi $<
	selftests/compat/layout include/uapi/linux/ktau.h $(CC) >selftests/compat/uapi.layout
	selftests/compat/layout include/ktau.h $(CC) >selftests/compat/api.layout

programs: $(O)/selftests/compat/client
$(O)/selftests/compat/client: $(O)/%: $(O)/obj/%.o $(shared_lib)
	$(call step,LD)
	$(Q)$(link) $< $(call with_libktau,../../lib)
