# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands its own variables.
#
# Checks of a program's life that hold with or without the module and a collector.

check_forks()
{
	record "$1" forks
	holds "$1: children of fork and of a raw clone start from zero, in the open region" \
		'[.threads[] | by_path] == [100, 7, 7 | {"/open": 1, "/open/work": .}] and
		[.threads[].trace[0][3]] == [0, 1, 1] and states == [1, 1, 1] and agrees'
}

check_exec()
{
	record "$1" execs "$2"
	holds "$1: $2 ends one entry and starts another, after a chdir and a failed exec" \
		'[.threads[] | calls.work] == [5, 2] and [.threads[].process.state] == [2, 1] and nests'
}

check_signals()
{
	record KTAU_TRACE=0 KTAU_RECORD=1 lives signals "$1"
	holds "calls in a signal handler are recorded or counted" '($out | fromjson) as $made |
		all_calls.main == $made.main and
		(all_calls.handler // 0) + (.lost.dropped_calls // 0) == $made.handler'
}

check_descriptors()
{
	rm -f own
	record KTAU_BUFFER=256K "$1" closes_all
	holds "$1: closing and overwriting every descriptor loses nothing" \
		'all_calls == {step: 4000, work: 1} and .lost == {} and states == [1]'
	is "$1: and no byte enters the program's file" "$(<own)" own
}

check_last_descriptor()
{
	local limit

	for limit in soft hard; do
		record lives-static no_descriptors $limit
		holds "at the $limit limit of descriptors, an exit writes all" \
			"all_calls.work == 7 and states == [1] and \"$(<unflushed)\" == \"kept\""
	done
	record lives no_descriptors exec
	holds "and so does an exec, which leaves them open if it fails" \
		'all_calls.work == 9 and states == [1, 2]'
}

# The answers of "kernel_regions known".
check_known()
{
	record KTAU_EVENT=NUM_vfs_write,NUM_sys_write kernel_regions known
	holds "each region has what the kernel did in it" '
		{"": 1, outer: 6, writes: 15} as $writes |
		(by_region(0; "sys_write") == $writes) and (by_region(0; "vfs_write") == $writes) and
		by_region(0; "sys_clock_nanosleep") == {sleeps: 1} and by_region(0; "blocked").sleeps >= 1
		and by_region(0; "fault").faults >= 64 and fits and agrees and .lost == {} and
		((.cells | index("vfs_write")) as $cell |
			[.threads[0] | of_type(3)[] | select(.[2] == $cell)[1]] == [1, 3, 6, 9, 12, 15, 18, 22])'
}
