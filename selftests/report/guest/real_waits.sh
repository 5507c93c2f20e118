#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# The waits of real programs add up, and have the right reasons, objects and stacks.

# shellcheck disable=SC2016 # Filters have jq's variables.

. "$(dirname "$0")/../../lib/recording.sh"

adds_up='[.threads[] | (.regions[] | ., .slowest[]), .stalls[], .longest_syscalls[] |
	  ([.waits[].excl_ns] | add // 0) == (.events.blocked.excl_ns // 0)] | all'
# The reader makes up for missing time with a wait that has no site.
explained='all(.threads[].regions[].waits[]; .site)'

mkfifo fifo
record objects waiter-plain
is "the program runs" "$status" 0
recorded "waits add up" "($adds_up) and ($explained)"
is "each object has its reason and its name" "$(jq -r --arg here "$PWD/" '
	[.threads[0].regions[0].waits[] | select(.excl_ns > 3e7 and .reason != "disk") |
	 "\(.reason) \(.idle) \(.object // "-" | ltrimstr($here))"] | unique[]' "$recording")" "\
child true -
condition true all_ready
condition true queue_filled
lock false free_slots
lock false index_lock
lock false locked
lock false table_lock
pipe false fifo"
recorded "a mutex has the line that waits and the function that releases it" '
	.threads[1].tid as $holder | .threads[0].regions[0].waits[] | select(.object == "table_lock") |
	any(.stack[]; .function == "look_up" and (.file | endswith("waiter-plain.c")) and .line) and
	.waker.id == $holder and any(.waker.stack[]; .function == "release_table")'
recorded "a stall runs from the barrier to the condition" \
	'any(.threads[0].stalls[]; any(.waits[]; .object == "table_lock"))'
recorded "sleeps have their latency" \
	'.threads[1] | .idle_ns > 7e8 and .syscall_latency.sys_clock_nanosleep.p99_ns >= 1e8'

record regions subject calls 3 sleep 50
recorded "with regions too" "($adds_up) and ($explained)"

record pipeline sh -c '/bin/true; (sleep 2; echo late) | cat | wc -l'
recorded "in a pipeline too" "($adds_up) and ($explained)"
recorded "processes have their parents and arguments" \
	'.processes as $all | $all[] | select(.argv == ["sleep", "2"]) | $all[.parent].parent == 0'
recorded "the chain leads through the pipes to the slow stage" \
	'any(.chain[]; .description == "sleep 2" and .ns > 1e9) and
	 ([.chain[].ns] | add) == (.processes[0] | .end_ns - .start_ns)'

finish
