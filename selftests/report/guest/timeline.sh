#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# runs: once
#
# A real run's timeline against its profile, which the kernel and the library keep apart.

. "$(dirname "$0")/../../lib/recording.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

events=vfs_write,INCL_sys_fsync,kernel,NUM_syscall,INCL_schedule
KTAU_TRACE=kernel record real -e $events -- sh -c "$KTAU_BUILD/examples/checkpoint | cat"
recorded "nothing is lost" '.complete and .lost == {} and conserved'
ktau export -o real.pftrace real 2>/dev/null
run trace_events real.pftrace 0
echo "$out" >events.txt
unlike "the trace is well-formed" "$out" 'error|flow \?'

# slices NAME: how many there are, and their time.
slices()
{
	awk -v name="$1" '$1 == "slice" && $6 == name { n++; ns += $4 } END { printf "[%d,%.0f]", n, ns }' \
		events.txt
}

# The same from the profile, by name; the roots are "all".
declare -A totals
while read -r name figures; do
	totals[$name]=$figures
done < <(jq -r '[.threads[].regions | (.[0] | {name: "all", calls, incl_ns}), .[1:][],
	(.[0].events | to_entries[] | {name: .key} + .value)] | group_by(.name)[] |
	"\(.[0].name) [\(map(.calls) | add),\(map(.incl_ns) | add)]"' "$recording")

for name in step relax save sys_write vfs_write fault blocked runnable; do
	is "the slices of $name are its calls, to the nanosecond" "$(slices $name)" "${totals[$name]}"
done

is "each fsync lies within step and save" \
	"$(awk '$6 == "sys_fsync" { print $5 }' events.txt | xargs)" "3 3 3 3"
is "each interrupt has its source" "[$(grep -c ' irq cpu=[0-9]* source=.' events.txt)" "${totals[irq]%,*}"
tid=$(jq '.threads[] | select(.comm == "checkpoint").tid' "$recording")
like "an arrow leaves the program that woke the reader of its pipe" "$(<events.txt)" \
	"slice $tid [0-9]+ 0 - wake woken=(cat|sh)"
is "a counter track ends at the event's total" \
	"$(awk -v track="$tid/vfs_write" '$2 == track { last = $4 } END { print last }' events.txt)" \
	"$(jq '.threads[] | select(.comm == "checkpoint").regions[0].events.vfs_write.excl_ns' "$recording")"
# Were the totals that slices give wrong, a reading at a region's boundary would correct them.
# shellcheck disable=SC2016 # These are awk's variables.
silent "counter tracks move only where a slice does, and fall only at an exec" awk '
	NR == FNR && $1 == "slice" && $6 !~ /^(step|relax|save)$/ {
		edge[$2, $3] = edge[$2, sprintf("%.0f", $3 + $4)]
	}
	NR == FNR || $1 != "counter" { next }
	{ split($2, track, "/") }
	($4 && $4 < last[$2] + 0) || !((track[1], $3) in edge) { print }
	!$4 { restart[$2] = $3 }
	{ last[$2] = $3 == restart[$2] ? 0 : $4 }' events.txt events.txt
tid=$(jq '.threads[] | select(.comm == "cat").tid' "$recording")
is "without regions, a track rises with each call" \
	"$(awk -v track="$tid/NUM_syscall" '$2 == track { print $4 }' events.txt | uniq | tail -n 20)" \
	"$(jq '.threads[] | select(.comm == "cat").regions[0].sums.syscall.calls | range(. - 19; . + 1)' "$recording")"
ktau export --all -o real.folded real 2>/dev/null
is "folded stacks hold all the time" \
	"$(awk '{ ns += $NF } END { printf "%.0f]", ns }' real.folded)" "${totals[all]#*,}"
like "and the kernel's paths under regions" "$(<real.folded)" \
	'checkpoint;step;save;([^[:cntrl:]]*;)?sys_write_\[k\];vfs_write_\[k\] [0-9]'

run prlimit --fsize=330000 env KTAU_BUFFER=64k KTAU_TRACE=kernel ktau run -q -o full \
	subject calls 5 flush 0 sleep 300 calls 700 sleep 300 calls 700
ktau export -o full.pftrace full 2>/dev/null
is "a full disk draws gaps up to the thread's end" "$(trace_events full.pftrace 0 | awk '
	$2 !~ "/" && $5 == 0 { end = $3 + $4 }
	$6 == "gap" && $3 + $4 == end { sub(".*/", "", $2); print $2 }' | xargs)" \
	"lost_kernel_slices lost_regions"

finish
