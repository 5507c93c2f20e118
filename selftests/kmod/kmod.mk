# SPDX-License-Identifier: GPL-2.0
#
# kmod/core/ for the host, compiled by the kernel's rules for signs and aliasing.

core_objects := $(call objects,$(wildcard kmod/core/*.c))
core_flags := -Wno-sign-compare -fno-strict-aliasing

test_cppflags += -Ikmod
$(core_objects): flags := $(core_flags) -include selftests/kmod/host/port.h
$(call objects,selftests/kmod/host/account.c): flags += $(core_flags) -Ikmod
$(O)/selftests/kmod/host/account: $(core_objects)
