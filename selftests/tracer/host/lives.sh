#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A recording follows its program through jumps, signals, forks, execs and deaths.
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/tracer/chunks.sh"
. "$KTAU_SOURCE/selftests/tracer/lives.sh"

# The leak checker needs a descriptor, memory and threads that glibc knows of.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

check_all()
{
	local program

	for program in lives lives-static; do
		check_forks $program
		check_exec $program execv
		check_descriptors $program
		record $program teardown
		holds "$program: destructors and exit handlers record" \
			'all_calls == {thread: 1, "key destructor": 1, atexit: 1, fini: 1} and agrees'
	done
	record lives vforks
	holds "a vfork child leaves its parent's recording alone" \
		'all_calls == {open: 1, work: 2} and states == [1]'
	record lives main_exits
	holds "the main thread may end first" 'all_calls == {early: 1, late: 1} and states == [1]'
	record lives-static no_descriptors
	holds "with no descriptor free, a thread still records" 'all_calls.work == 7 and agrees'
	check_last_descriptor
	check_signals 1000
}

three='+one +two +three !three !two !one'
record lives jumps
holds "longjmp leaves a nested trace, with forced closes" \
	"(.threads[0] | story) == \"+outer $three -outer\" and .lost == {forced_closes: 3}"
record lives thread_exits
holds "so does pthread_exit" "(.threads[1] | story) == \"$three\" and .lost == {forced_closes: 3}"
record exceptions
holds "and a rethrown exception" "\$out == \"thrown\" and
	(.threads[0] | story) == \"+rethrower +thrower $three -thrower -rethrower\""

record KTAU_BUFFER=16K lives signals 10
holds "a handler breaks no record" nests
record KTAU_TRACE=0 KTAU_RECORD=1 lives signal_jumps 500
holds "after jumps out of a handler that hit the library, recording goes on" \
	'(.threads[0] | by_path["/after"] == 5 and total(.nodes[].self_ns) <= .end_ns - .start_ns)
	and .lost.dropped_calls > 0'
record KTAU_BUFFER=16K lives signal_jumps 10
holds "and the trace stays nested" nests
record KTAU_TRACE=0 KTAU_RECORD=1 lives signal_forks 20
holds "a child that a handler forked may return into the library" \
	'all_calls.child == 60 and (states | length == 21 and unique == [1])'
run env KTAU_TRACE=1 KTAU_BUFFER=256M KTAU_DIR=large "$programs/lives" signal_forks 5
is "also when it traces" "$status" 0
[ -n "${SANITIZE:-}" ] || check "and the ring is not copied for it ($out KiB)" test "$out" -lt $((256 << 10))

for call in execle execlp fexecve; do
	check_exec lives $call
	check_exec lives-static $call
done

for program in lives lives-static; do
	record $program dies _exit
	expected=3 holds "$program: _exit keeps everything" \
		'all_calls.step == 1000 and states == [3] and agrees'
done
record lives dies kill
expected=137 holds "after SIGKILL, what was flushed is readable" \
	'all_calls.step == 600 and states == [0] and agrees'

record loader-plain "$KTAU_BUILD/lib/libktau.so"
holds "the library may be loaded late, and unloaded" 'all_calls == {loaded: 1} and states == [1]'

record lives no_memory
holds "without memory, calls are dropped and counted" 'nests and
	.lost.dropped_calls > 0 and total(all_calls[]) + .lost.dropped_calls == 2201'

check_all

rm -r ktau.out
run env KTAU_TRACE=1 LD_PRELOAD="$KTAU_BUILD/lib/libktau.so" bash -c 'cd /; /bin/echo a | cat; exit 4'
read_chunks
expected=4 holds "a preloaded shell and its children share one run" \
	'$out == "a" and ([.processes[].program] | unique) == ["bash", "cat", "echo"]'
is "and one message" "$(wc -l <<<"$err") $(find ktau.out -mindepth 1 -type d | wc -l)" "1 1"

launcher=(ktau run --)
check_all

for death in _exit:3 abort:134 term:143 kill:137; do
	record lives dies "${death%:*}"
	expected=${death#*:} holds "${death%:*} loses nothing, and the way of the end is noted" \
		"all_calls.step == 1000 and states == [$((${death#*:} == 3 ? 3 : 4))] and agrees"
done

record KTAU_BUFFER=16K lives loses_collector stop
holds "a stopped collector leaves a counted gap, and a whole profile" \
	'nests and all_calls == {outer: 1, step: 5300} and .lost.trace_records > 8000 and
	(.threads[0] | [.trace[] | select(.[0] < 3 and .[3] == 0)] | length) + .lost.trace_records == 10602'

# The program outlives the killed collector, and holds the pipe until it has written.
rm -r ktau.out
(KTAU_TRACE=1 KTAU_BUFFER=16K ktau run -- "$programs/lives" loses_collector kill | cat) &>/dev/null
read_chunks
status=0
holds "after its collector is killed, a program writes for itself" \
	'nests and all_calls == {outer: 1, step: 5300} and .lost.trace_records > 8000 and
	states == [1]'

finish
