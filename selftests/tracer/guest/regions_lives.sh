#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library beside the module: its own work, children, threads, clocks and a full system.
# runs: once
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/tracer/chunks.sh"
. "$KTAU_SOURCE/selftests/tracer/lives.sh"

# Of a report: the calls of an event in each thread's root region.
root_calls='def root_calls($name): [.threads[].regions[0].events[$name].calls // 0];'

check_kernel_side()
{
	record KTAU_BUFFER=16K kernel_regions quiet
	holds "the library's and a tool's own calls are not charged to the program" '
		. as $model | [.threads[0].rows[] | select(.owner > 0 and .calls > 0) |
		$model.cells[.cell] // "" | select(startswith("sys_"))] == [] and fits'

	record lives-static forks
	ktau report --json >report.json 2>report.err
	json "a parent and its children, by fork and by clone, each have their own calls" report.json \
		"$root_calls"' .complete and (root_calls("sys_getppid") | sort) == [7, 7, 100]'
}

check_kernel_side

run env KTAU_RECORD=1 "$programs/kernel_regions" shares
is "a tool can read a call's and a lap's shares" "$status" 0 || diag "$err"

record kernel_regions unannotated
ktau report --json >report.json 2>report.err
json "threads and descendants without regions or libktau are measured" report.json "$root_calls"'
	.complete and .lost == {} and (root_calls("sys_write") | map(select(. == 1)) | length) >= 70
	and any(.threads[]; .regions[0].name == "true")'

record lives execs execv
ktau report --json >report.json 2>report.err
json "an exec ends one entry and starts another" report.json \
	"$root_calls"' .complete and root_calls("sys_getppid") == [5, 2]'

record lives-static no_descriptors hard
ktau report --json >report.json 2>report.err
json "with no descriptor free at the exit, the kernel's totals are written too" report.json \
	"$root_calls"' .complete and (root_calls("sys_getppid") | add) == 7 and
	(root_calls("sys_pwritev") | add) == 0'

run env KTAU_RECORD=1 "$programs/lives" signal_forks 5
is "a child that a handler forked may return into the library" "$status" 0 || diag "$err"

run env KTAU_RECORD=1 "$programs/lives" thread_memory
check "a thread maps at most 128 KiB, and the kernel's 64 ($out)" test "$out" -le 192

run env KTAU_EVENT=vfs_wirte "$programs/regions" loop 1
like "with a bad event list a linked program gets the message, and runs on" "$status $out $err" \
	'^0 done ktau: KTAU_EVENT is ignored: .*vfs_wirte.*recording in'

mkdir setid
mount -t tmpfs -o mode=777 none setid && defer umount "$scratch/setid"
install -m 4755 -o 65534 "$programs/lives-static" setid/
run env KTAU_TRACE=1 KTAU_DIR=setid/out setid/lives-static jumps
is "a set-id program ignores the variables" "$status $err$(ls setid)" "0 lives-static"

rm -r ktau.out && mkdir ktau.out
mount -t tmpfs -o size=1m none ktau.out
run env KTAU_TRACE=1 KTAU_BUFFER=64K "$programs/regions" loop 50000
ktau report --json >report.json 2>report.err
umount ktau.out
is "on a full disk the program finishes, with one warning" \
	"$status $out $(grep -c 'cannot write' <<<"$err")" "0 done 1"
json "its profile is whole, and its trace's loss counted" report.json \
	'.lost.trace_records > 0 and (.threads[0].regions[] | select(.name == "step").calls) == 50000'

launcher=(ktau run --)
mkdir -p /dev/shm
mount -t tmpfs -o size=4k none /dev/shm && defer umount /dev/shm
head -c 4096 /dev/zero >/dev/shm/full
check_kernel_side

# On this clock source clock_gettime() is a system call, and the module gives up the cycle counter.
launcher=()
source=/sys/devices/system/clocksource/clocksource0/current_clocksource
defer sh -c "echo $(<$source) >$source"
if grep -qw acpi_pm "${source/current/available}"; then
	echo acpi_pm >$source
	is "the clock source can be changed" "$(<$source)" acpi_pm
	check_known
	holds "reading that clock is not charged either" \
		'by_region(0; "sys_clock_gettime") | del(.[""]) == {}'
else
	skip "a clock that takes a system call" "missing kernel feature: the clock source acpi_pm"
fi

finish
