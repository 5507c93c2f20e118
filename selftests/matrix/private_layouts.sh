#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The module refuses a kernel whose private structures are not as it expects. No such kernel is at
# hand, so the module's own idea of each structure is changed instead.

. "$(dirname "$0")/../lib/tap.sh"

# refuses NAME FILE SED-SCRIPT MESSAGE: build the module with that change, and keep it for the guest.
refuses()
{
	local file modules

	file=$(find copy/kmod -name "$2")
	cp "$file" original
	sed -i -E "$3" "$file"
	! cmp -s "$file" original || { fail "$1" "$3 changes nothing in $2"; return; }
	modules=$(O=$scratch/build copy/tools/vm/modules newest) || { fail "$1" "it does not build"; return; }
	cp "$modules/ktau.ko" "changed-${#names[@]}.ko"
	cp original "$file"
	names+=("$1") messages+=("$4")
}

names=() messages=()
mkdir -p copy/tools
cp -r "$KTAU_SOURCE"/{Kbuild,Makefile,include,kmod} copy
cp -r "$KTAU_SOURCE/tools/vm" copy/tools

filter="lays out ftrace's filters"
refuses "a field before the filter's buckets" ftrace_filter.c \
	's/^\tstruct hlist_head \*buckets;/\tlong added;\n&/' "$filter"
refuses "a field before its count" ftrace_filter.c 's/^\tunsigned long count;/\tlong added;\n&/' "$filter"
refuses "an address elsewhere in an entry" ftrace_filter.c 's/= entry\.ip;/= entry.direct;/' "$filter"
refuses "another flag for task works" task_work.c 's/TIF_NOTIFY_RESUME/TIF_NOTIFY_SIGNAL/' "queues task works"
refuses "another list of them" task_work.c \
	's/READ_ONCE\(current->task_works\)/READ_ONCE(current->rcu.next)/' "queues task works"

# shellcheck disable=SC2016 # The guest's shell expands them.
run "$KTAU_SOURCE/tools/vm/boot" newest 'for file in changed-*.ko; do
	dmesg -C
	insmod "$file" 2>/dev/null
	echo "$file $? $(dmesg | grep "ktau: " | grep -v taint)"
done'
is "the kernel takes no harm" "$status" 0
for i in "${!names[@]}"; do
	like "${names[i]} is refused, with the reason" "$(grep "^changed-$i.ko" <<<"$out")" "ko 1 .*${messages[i]}"
done
finish
