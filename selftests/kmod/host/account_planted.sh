#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The test of the accounting notices an error of one nanosecond, in either path or in what they share.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

here=$KTAU_SOURCE/selftests/kmod/host

# plant FILE SED-SCRIPT: build the test on a changed copy of kmod/core/, and run it.
plant()
{
	rm -rf core account
	cp -r "$KTAU_SOURCE/kmod/core" .
	sed -i "$2" "core/$1"
	cc -w -D_GNU_SOURCE -fno-strict-aliasing -I. -I"$KTAU_SOURCE"/{include/uapi,libktau,selftests/lib} \
		-I"$KTAU_BUILD/kselftest" -include "$here/port.h" -o account core/*.c "$here/account.c" \
		"$KTAU_SOURCE/selftests/lib/support.c" "${glib[@]}"
	run ./account
}

read -ra glib < <(pkg-config --cflags --libs glib-2.0)

plant account.h ''
like "the unchanged code passes" "$status $out" '^0 .*pass:4 fail:0'
plant shortcut.h 's/incl = now - f->start_ns/& + 1/'
like "an error in the shortcut fails" "$status $out" '^1 .*pass:1 fail:3'
plant shortcut.h 's/excl = incl - f->children_ns/& + 1/'
like "so does one in the shortcut for system calls" "$status $out" '^1 .*pass:2 fail:2'
plant account.h 's/f\[-1\].children_ns += incl/& + 1/'
like "an error in the general path fails" "$status $out" '^1 .*pass:1 fail:3'
plant account.h 's/cell->incl_ns += incl/& + 1/'
like "an error that both paths share fails" "$status $out" '^1 .*pass:1 fail:3'
finish
