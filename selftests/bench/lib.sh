# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the files of guest/ and native/ measure with. Each runs under "set -e" in an empty directory,
# with the tools and the programs in PATH. Every figure is checked: a tool that did not see all
# the calls, or lost anything, gives an error and not a low cost.

programs=$KTAU_BUILD/selftests/bench
PATH=$programs:$KTAU_BUILD/bin:$PATH
tracing=/sys/kernel/tracing

# getppid() calls this function once.
# shellcheck disable=SC2034
function=__task_pid_nr_ns
calls=${KTAU_BENCH_CALLS:-10000}
regions=200000

die()
{
	echo "$*" >&2
	exit 1
}

# calc 'EXPRESSION'
calc()
{
	awk "BEGIN { printf \"%.2f\", $1 }"
}

# field NAME: the value on the line "NAME VALUE" of the last measurement.
field()
{
	awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }' output ||
		die "no $1 in: $(cat output errors)"
}

# cost COMMAND...: the value that COMMAND prints as "cost VALUE". Earlier recordings go first.
cost()
{
	rm -rf ktau.out uftrace.data
	"$@" >output 2>errors || die "$* failed: $(<errors)"
	field cost
}

# best ROUNDS FUNCTION...: print the lowest value that each function printed, on one line. A real
# machine may be busy, so they take turns.
best()
{
	local round name value

	for ((round = 0; round < $1; round++)); do
		for name in "${@:2}"; do
			value=$($name)
			echo "$value" >>"best.$name"
		done
	done
	for name in "${@:2}"; do
		sort -g "best.$name" | sed -n 1p
		rm "best.$name"
	done | paste -s -d ' '
}

# saw WHO COUNT EXPECTED
saw()
{
	[ "$2" -ge "$3" ] || die "$1 saw $2 calls of $3"
}

# recorded CALLS 'JQ-FILTER': the last run lost nothing, and what the filter takes from its regions
# has that many calls.
recorded()
{
	ktau report --json >report.json 2>errors || die "ktau report failed: $(<errors)"
	jq -e '.complete and (.lost | add // 0) == 0' report.json >/dev/null ||
		die "KTAU lost data: $(jq -c '{complete, lost}' report.json)"
	saw KTAU "$(jq "[.threads[].regions[] | $2 | .calls] | add // 0" report.json)" "$1"
}

# row LABEL OURS PEER-NAME PEER GOAL: print a result. GOAL is "Nx" (that many times less than the
# peer), "+N%" (at most that much more than the peer), "~N%" (within that much of the peer), "*N" (at most
# N times the peer), "<=N" or ">=N" (OURS itself), or "-".
row()
{
	awk -f "$KTAU_SOURCE/selftests/bench/row.awk" "$@"
}

# in_instructions GOAL: GOAL where the clock counts instructions, and no goal elsewhere.
in_instructions()
{
	[ -n "${KTAU_BENCH_ICOUNT:-}" ] && echo "$1" || echo -
}

# grows LABEL SMALL LARGE: print a figure for a job and for ten times that job, which may take at
# most 12 times as much.
grows()
{
	row "$1" "$3" "for a tenth" "$2" "*12"
}

# getppid_cost [WRAPPER...]
getppid_cost()
{
	cost "$@" loop median getppid "$calls"
}

# on_ext4 COMMAND...: run COMMAND while the directory "disk" is a fresh ext4 in memory.
on_ext4()
(
	modprobe -a loop ext4
	mkdir -p disk
	truncate -s 256M disk.img
	mkfs.ext4 -q -F -E lazy_itable_init=0,lazy_journal_init=0 disk.img
	mount -o loop disk.img disk
	trap 'umount disk' EXIT
	"$@"
)

stop_graphing()
{
	echo nop >$tracing/current_tracer
	echo 0 >$tracing/options/function-fork
	echo | tee $tracing/set_ftrace_{pid,filter} >/dev/null
}

# graphed FILTER COMMAND...: run COMMAND under function_graph, for its own tasks alone, and print
# the calls that it saw. Nothing reads the trace, which is to the peer's advantage.
graphed()
(
	[ "$(<$tracing/current_tracer)" = nop ] || die "$tracing is in use"
	trap stop_graphing EXIT
	echo >$tracing/trace
	echo "$1" >$tracing/set_ftrace_filter
	echo 1 >$tracing/options/function-fork
	(
		echo $BASHPID >$tracing/set_ftrace_pid
		echo function_graph >$tracing/current_tracer
		exec "${@:2}"
	) || exit
	awk '$1 == "entries:" || $1 == "overrun:" { n += $2 } END { printf "calls %d\n", n / 2 }' \
		$tracing/per_cpu/cpu*/stats
)

# idle_functions COUNT: an event list of functions that nothing here calls.
idle_functions()
{
	grep -xE 'acpi_[a-z0-9_]+' $tracing/available_filter_functions | sort | uniq -u | sed -n "1,$1p" >"idle$1"
	[ "$(wc -l <"idle$1")" -eq "$1" ] || die "this kernel has fewer than $1 ACPI functions"
	echo "@idle$1"
}

# region_cost [EVENTS]: what a traced enter and leave add, with the collector's share of the CPU.
region_cost()
{
	local empty traced

	empty=$(cost loop mean nothing $regions)
	traced=$(KTAU_TRACE=1 cost ktau run ${1:+-e "$1"} -- loop "${average:-mean}" region $regions)
	recorded $regions 'select(.name == "region")'
	calc "$traced - $empty"
}

# What uftrace adds to a call, likewise.
uftrace_cost()
{
	local plain traced

	plain=$(cost loop mean call $regions)
	traced=$(cost uftrace record --no-libcall --no-event "$programs/loop" "${average:-mean}" traced $regions)
	saw uftrace "$(uftrace report -f call | awk '$2 == "traced_call" { print $1 }')" $regions
	calc "$traced - $plain"
}
