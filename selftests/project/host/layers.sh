#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# tools/lint's check of the layers notices an upward use, by an include or by a symbol alone.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# write FILE CODE
write()
{
	mkdir -p "${1%/*}" "obj/${1%/*}"
	echo "$2" >"$1"
	[[ $1 != *.c ]] || cc -std=gnu89 -w -c -Iinclude -Ikmod -Ilibktau -Itools/ktau -o "obj/${1%.c}.o" "$1"
}

# plant FILE CODE: check the tree with that file in it.
plant()
{
	write "$@"
	run "$KTAU_SOURCE/tools/check-layers" obj < <(find kmod libktau tools -type f)
	rm "$1"
}

write include/ktau.h 'void ktau_enter(void);'
write kmod/task/upcalls.h 'void ktau_cover_end(void);'
write kmod/core/account.c 'void ktau_account_start(void) {}'
write kmod/watch/watch.h ''
write kmod/watch/cover.c 'void ktau_cover_end(void) {} void ktau_cover_add(void) {} int ktau_watches;'
write libktau/kernel/device.h ''
write libktau/tracer/region.c 'void ktau_enter(void) {} void ktau_hidden(void) {} void fork(void) {}'
write tools/ktau/report/text/print.c 'void report_print(void) {}'

plant kmod/event/sched.c 'void f(void) { ktau_account_start(); ktau_cover_end(); }'
is "a call downward passes, and so does a declared upcall" "$status $out" '0 '
plant kmod/event/sched.c 'void f(void) { ktau_cover_add(); }'
is "an upward call fails, though no include shows it" "$status $out" \
	'1 kmod/event/sched.c: kmod/event/ may not use ktau_cover_add of kmod/watch/cover.c'
plant kmod/probe/probes.c 'extern int ktau_watches; int f(void) { return ktau_watches; }'
like "so does an upward use of a variable" "$status $out" '^1 .*may not use ktau_watches'
plant kmod/core/ring.c 'void f(void) { ktau_cover_end(); }'
like "an upcall is not for the folders below its header" "$status $out" '^1 .*may not use ktau_cover_end'
plant kmod/core/ring.c '#include "watch/watch.h"'
is "an upward include fails" "$status $out" '1 kmod/core/ring.c: kmod/core/ may not include kmod/watch/watch.h'
plant kmod/main.c '#include "../libktau/kernel/device.h"'
like "however it is spelled" "$status $out" '^1 .*may not include libktau/kernel/device.h'

plant libktau/wrap/io/open.c 'void f(void) { ktau_enter(); fork(); }'
is "a wrapper may use the public API and the C library" "$status $out" '0 '
plant libktau/wrap/io/open.c 'void f(void) { ktau_hidden(); }'
like "but nothing else of the tracer" "$status $out" '^1 .*may not use ktau_hidden'
plant tools/ktau/report/text/header.c '#include <kernel/device.h>'
like "a report may not reach the device" "$status $out" '^1 .*may not include libktau/kernel/device.h'
plant tools/ktau/export/csv.c 'void f(void) { report_print(); }'
like "an export may not use a report" "$status $out" '^1 .*may not use report_print'
plant libktau/loose.c '#include <stddef.h>'
like "a file outside the layers fails" "$status $out" '^1 libktau/loose.c: its folder is not in'
finish
