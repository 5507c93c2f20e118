# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What "ktau run", with its default events, waits and stacks, adds to a system call, a page fault and
# a context switch. A switch is between two measured threads, less what their system calls add.

# added OPERATION EVENT [COUNT]: the program makes the operation 10,000 times. KTAU must have seen as
# many calls of EVENT, and the kernel's own COUNT must agree.
added()
{
	local plain measured

	plain=$(cost turns "$1")
	measured=$(cost ktau run -- turns "$1")
	[ -z "${3:-}" ] || saw getrusage "$(field "$3")" 9990
	recorded 9990 ".events.$2"
	calc "$measured - $plain"
}

call=$(added getppid sys_getppid)
row "A system call" "$call" "" "" "$(in_instructions "<=230")"
fault=$(added fault fault faults)
row "A page fault" "$fault" "" "" "$(in_instructions "<=270")"
yield=$(added yield preempted preemptions)
row "A context switch" "$(calc "$yield - $call")" "" "" "$(in_instructions "<=500")"
pipe=$(added pipe blocked sleeps)
echo=$(added echo sys_read)
row "The same, with a sleep and a wake-up" "$(calc "$pipe - $echo")" "" "" -
