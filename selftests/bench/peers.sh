# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See lib.sh.
#
# A real program under KTAU, and under perf and bpftrace as they collect the same counts and waits:
# each thread's system calls with their times, its faults and interrupts, and its time off the CPU
# with its stack and its waker. Each figure is all that the machine does from the program's start to
# its end, so it leaves out the tool's own start and end.
#
# Every choice favours the peers. They watch the whole machine, which saves them a filter. They only
# count faults and interrupts, which KTAU times. They follow frame pointers, which Debian's programs
# lack, and name no frame before the program has ended. Nobody reads what perf has written.

# saw_all WHO CALLS FAULTS SLEEPS: the tool saw the faults and sleeps that the kernel counted in the
# last run, but for the few that a peer misses. The number of system calls varies from run to run, and
# is compared with $all_calls.
saw_all()
{
	saw "$1, of system calls," "$2" $((all_calls * 9 / 10))
	saw "$1, of faults," "$3" $(($(field child_faults) * 95 / 100))
	saw "$1, of sleeps," "$4" $(($(field child_sleeps) * 9 / 10))
}

under_perf()
{
	perf stat -a -x ' ' -o counts -e page-faults,irq:irq_handler_entry,irq:softirq_entry \
		-e irq_vectors:local_timer_entry -- \
		perf record -a -q -m 4M --no-buildid --no-bpf-event --user-callchains \
		-e raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_waking \
		-e sched:sched_switch/call-graph=fp/ -- "$@"
}

# samples EVENT
samples()
{
	awk -v event="$1" '$2 == "stats:" { ours = $1 == event } ours && $1 == "SAMPLE" { print $3 }' stats
}

check_perf()
{
	perf report --stats >stats 2>errors || die "perf report failed: $(<errors)"
	! grep LOST stats || die "perf lost samples"
	saw_all perf "$(samples raw_syscalls:sys_exit)" "$(awk '$2 == "page-faults" { print $1 }' counts)" \
		"$(samples sched:sched_waking)"
	saw "perf, of switches," "$(samples sched:sched_switch)" "$(field child_sleeps)"
	rm perf.data
}

# It splits a command at blanks, and wants a binary.
under_bpftrace()
{
	BPFTRACE_MAP_KEYS_MAX=16384 bpftrace -o maps -c "$programs/$*" "$KTAU_SOURCE/selftests/bench/peer.bt"
}

# counted MAP
counted()
{
	awk -v map="@$1[" '/^@/ { ours = index($0, map) == 1 } ours && sub(/.*]: (count )?/, "") { n += $0 }
		END { print n + 0 }' maps
}

check_bpftrace()
{
	saw_all bpftrace "$(counted calls)" "$(counted faults)" "$(counted sleeps)"
}

# events 'JQ-CONDITION': the calls of those events in the last report.
events()
{
	jq "[.threads[].regions[0].events | to_entries[] | select(.key | $1) | .value.calls] | add" report.json
}

# compare NAME FUNCTION SYSTEM-CALL COUNT: print the rows of a program that makes that call so often.
# "FUNCTION [WRAPPER...]" prints what "WRAPPER span run PROGRAM" costs.
compare()
{
	local plain ours estimate perf bpftrace all_calls

	# The first run brings the files into memory.
	$2 ktau run -q -- >/dev/null
	plain=$($2)

	ours=$($2 ktau run -q --)
	recorded "$4" ".events.$3"
	all_calls=$(events 'startswith("sys_")')
	saw_all KTAU "$all_calls" "$(events '. == "fault"')" "$(events '. == "blocked"')"
	estimate=$(jq .cost_ns report.json)

	perf=$($2 under_perf)
	check_perf
	bpftrace=$($2 under_bpftrace)
	check_bpftrace

	row "$1 (millions)" "$(calc "$ours / 1e6")" unmeasured "$(calc "$plain / 1e6")" -
	ours=$(calc "($ours - $plain) / 1e6")
	row "$1, added" "$ours" perf "$(calc "($perf - $plain) / 1e6")" 3x
	row "" "$ours" bpftrace "$(calc "($bpftrace - $plain) / 1e6")" 3x
	row "$1, the report's estimate" "$(calc "$estimate / 1e6")" measured "$ours" "~25%"
}
