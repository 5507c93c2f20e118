# SPDX-License-Identifier: GPL-2.0

programs: $(O)/selftests/report/late_error.so
$(O)/selftests/report/late_error.so: selftests/report/late_error.c
	$(call step,CC)
	$(Q)$(CC) $(cppflags) $(warnings) $(CFLAGS) -shared -fPIC -o $@ $< -ldl
