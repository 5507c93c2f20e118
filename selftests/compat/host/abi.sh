#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library and the uapi header are what selftests/compat describes. After an addition, run
# "make abi"; any other change breaks programs that exist.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

compat=$KTAU_SOURCE/selftests/compat
header=$KTAU_SOURCE/include/uapi/linux/ktau.h

# The library stands in for functions of libc, whose structures differ between its versions.
printf '%s\n' '[suppress_type]' 'type_kind = struct' 'name_regexp = ^(_IO_|posix_spawn)' >libc.suppressions

# compatible DESCRIPTION
compatible()
{
	abidiff --fail-no-debug-info --exported-interfaces-only --suppressions libc.suppressions \
		"$1" "$KTAU_BUILD/lib/libktau.so.1"
}

# same_layout HEADER COMPILER...
same_layout()
{
	"$compat/layout" "$@" | diff "$compat/uapi.layout" -
}

if [[ $(abidiff --help) == *--exported-interfaces-only* ]]; then
	check "libktau.so.1 keeps its ABI" compatible "$compat/libktau.abi"
	sed "s/\(name='ktau_reading' size-in-bits=\)'192'/\1'256'/" \
		"$compat/libktau.abi" >resized.abi
	run compatible resized.abi
	like "a structure of another size would be noticed" "$status $out" '^(4|12) .*ktau_reading'
	sed 's/ktau_enter/ktau_gone/g' "$compat/libktau.abi" >removed.abi
	run compatible removed.abi
	like "and so would a function that went" "$status $out" '^12 .*ktau_gone'
else
	skip "libktau.so.1 keeps its ABI" "this abidiff is too old, as on Debian 11"
fi
check "<ktau.h> keeps its constants" diff "$compat/api.layout" <("$compat/layout" "$KTAU_SOURCE/include/ktau.h" gcc)
nm -D "$KTAU_BUILD/lib/libktau.so.1" | sed -n 's/.* T \(.*\)@@KTAU_0.1$/\1/p' | sort >defined
nm -D "$KTAU_BUILD/selftests/compat/client" | sed -n 's/.* U \(.*\)@KTAU_0.1$/\1/p' | sort >called
check "the first release has its functions" grep -x ktau_enter defined
silent "and the client calls every one" comm -23 defined called

check "the uapi header keeps its layout, with no hidden padding, on x86-64" same_layout "$header" gcc
check "on i386" same_layout "$header" gcc -m32 -I/usr/include/x86_64-linux-gnu
check "on arm64" same_layout "$header" aarch64-linux-gnu-gcc
sed 's/__u32 refused;/__u16 refused;\n\t__u16 more;/' "$header" >changed.h
run same_layout changed.h gcc
like "a changed field would be noticed" "$status $out" '^1 .*ktau_create.refused'
finish
