#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau list, and event lists against the real kernel's names.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/live/live.sh"

ktau list --all >all
is "the built-in events come first" "$(head -n 10 all | awk '{ printf "%s ", $1 }')" \
	'user blocked runnable preempted irq softirq fault syscall schedule kernel '
check "a function with a built-in name has its module" grep -qx vmlinux:schedule all
check "an unsafe function has its reason" grep -q '^__traceiter_sched_switch *# not safe' all
check "no piece of a function is listed" test "$(grep -cE '\.cold|__pfx_' all)" = 0

run ktau list 'ktau_twin_c*'
is "clones, namesakes and copies are told apart" "$(LC_ALL=C sort <<<"$out" | xargs)" \
	'ktau_twin_a:ktau_twin_common ktau_twin_b:ktau_twin_common ktau_twin_clone.isra.0 ktau_twin_copied~1 ktau_twin_copied~2'
echo "$out" >saved
check "the output is an event list" "$counted" @saved

run ktau list 'sys_[gs]etpgid' finish_task_switch __x64_sys_getppid \
	"0x$(awk '$3 == "vfs_write" { print $1; exit }' /proc/kallsyms)"
like "system calls, clones, aliases and addresses are found" "$(xargs <<<"$out")" \
	'^sys_getpgid sys_setpgid finish_task_switch[.a-z0-9]* __x64_sys_getppid vfs_write$'

run ktau list 'nothing_like_this*'
like "a glob with no match fails" "$status $out$err" '^1 ktau: .*matches no traceable function'
run "$counted" vfs_wirte
like "a slip gets its near miss" "$err" "no such symbol 'vfs_wirte'.*did you mean vfs_write.*inlined.*not traceable"
run "$counted" entry_SYSCALL_64
like "a function with no hook is not traceable" "$err" "'entry_SYSCALL_64' is not traceable"

run "${as_member[@]}" ktau list 'vfs_w*' fault
like "a member sees what it may measure, and how much it may not" "$out|$err" '^fault\|ktau: [0-9]+ more.*not permitted'

check "the whole kernel opens as counters" "$counted" '*'

finish
