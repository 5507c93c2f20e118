#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: syscall_tables.sh 'ABI=HEADER...' CC [FLAG...]
#
# Print the names of the system calls of all the ABIs, sorted, and for each ABI a table from its
# numbers to events. One name is one event, whichever ABI makes the call.

set -eu
export LC_ALL=C
abis=$1
shift

# calls HEADER CC...: print "NAME NUMBER" lines, where NUMBER is a C expression.
calls()
{
	header=$1
	shift
	set -- "$@" -E -D__X32_SYSCALL_BIT=0 -include "$header" -x c
	"$@" -dM /dev/null | sed -n 's/^#define __NR_\([a-z_0-9]*\) .*/@ "\1" __NR_\1/p' |
		grep -vE '"(syscalls|arch_specific_syscall)"' | "$@" -P - |
		sed -n 's/^@ "\(.*\)"/\1/p' | grep .
}

all='unknown'
for abi in $abis; do
	all="$all
$(calls "${abi#*=}" "$@")"
done
names=$(echo "$all" | cut -d ' ' -f 1 | sort -u)

echo 'enum {'
echo '	KTAU_SYS_BEFORE_FIRST = KTAU_EV_FIRST_SYSCALL - 1,'
echo "$names" | sed 's/.*/	KTAU_SYS_&,/'
echo '	KTAU_SYS_END'
echo '};'
echo 'static const char * const ktau_syscall_names[] = {'
echo "$names" | sed 's/.*/	"sys_&",/'
echo '};'
for abi in $abis; do
	echo "static const u16 ktau_syscalls_${abi%%=*}[] = {"
	calls "${abi#*=}" "$@" | sed 's/\([^ ]*\) \(.*\)/	[\2] = KTAU_SYS_\1,/'
	echo '};'
done
