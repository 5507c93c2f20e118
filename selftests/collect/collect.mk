# SPDX-License-Identifier: GPL-2.0

$(call objects,selftests/programs/confined-plain.c): flags += -finstrument-functions

# A sanitizer's own system calls would not pass the programs' seccomp filters.
$(O)/obj/selftests/programs/confined-plain.o $(O)/selftests/programs/confined-plain: private sanitize :=
