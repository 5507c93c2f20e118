#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau export --since and --until. A timeline must be the whole one, cut at the stretch's ends.
# shellcheck disable=SC2016 # The dollar signs in single quotes are for awk and jq.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../../report/mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

recordings=$KTAU_SOURCE/selftests/compat/recordings
export TZ=UTC LC_ALL=C

# The neighbour takes half of 2 s from each of 4 threads. The saver lives later.
"$KTAU_BUILD/selftests/history/generate" service --seconds 60 neighbour@20+2 fork@40+3 >/dev/null
stretch=(--since 19s --until 23s service)
run ktau export -f folded --all "${stretch[@]}"
is "folded stacks have the stretch's time" "$(awk '{ all += $NF } /preempted/ { lost += $NF }
	END { printf "%.0f %.0f", all / 1e7 + 0.4, lost }' <<<"$out")" '1600 4000000000'
like "and the export says which it is" "$err" 'exporting 2026-01-05 00:00:19 to 00:00:23 UTC, 19s to 23s'
run ktau export -f csv "${stretch[@]}"
is "CSV has its threads and events" "$(awk -F , '$7 == "program" { printf "%s ", $6 }
	$9 == "preempted" { lost += $12 } END { printf "%.0f", lost }' <<<"$out")" 'server server server server 4000000000'
ktau export -o stretch.pb.gz "${stretch[@]}" 2>/dev/null
like "pprof has its time and length" "$(HOME=$scratch go tool pprof -top -tagfocus state=preempted stretch.pb.gz 2>&1)" \
	'Time: .*(00:00:19|12:00am).*Duration: 4s.*accounting for 4(\.00)?s'
ktau export -f tau-profile -o profiles "${stretch[@]}" 2>/dev/null
is "TAU's profiles are of its threads" "$(cd profiles/MULTI__TIME && echo *)" "$(echo profile.0.0.{0..3})"
ktau export -f tau-trace -o traces --since 41s --until 42s service 2>/dev/null
is "and so are its traces" "$(cd traces && echo *.trc)" "$(echo tautrace.0.0.{0..3}.trc tautrace.1.0.0.trc)"
ktau export -o stretch.pftrace "${stretch[@]}" 2>/dev/null
is "Perfetto shows them for that time" "$(trace_events stretch.pftrace 1000000000000 | grep -v ^counter)" \
	"$(printf 'slice %s 19000000000 4000000000 0 server\n' 500 501 502 503)"
run ktau export -f folded --since 2m -o never service
like "a time beyond the end is an error" "$status $err $(ls never 2>&1)" '^1 .*had ended.*No such file'

# divide RUN: give an older recording ten intervals, from a second file that has no thread in them.
divide()
{
	ktau report --json "$1" >whole.json 2>/dev/null
	rm -rf grid
	"$KTAU_BUILD/selftests/history/uneven" grid --empty --ticks 10 \
		--unix-ns "$(jq .stretch.since.unix_ms whole.json)000000" \
		--interval "$(jq '.stretch.until.offset_ns / 1e10' whole.json)"
	runs=("$1" grid)
	ktau report --json "${runs[@]}" >whole.json 2>/dev/null
}

# choose FIRST END: set $stretch, $from and $to for those intervals.
choose()
{
	read -r origin from to < <(jq -r "[.intervals[0, $1, $2].start_ns] | @tsv" whole.json)
	stretch=(--since "$((from - origin))ns" --until "$((to - origin))ns" "${runs[@]}")
}

# cut_slices: the slices and arrows on standard input, as far as they lie from $from to $to.
cut_slices()
{
	awk -v from="$from" -v to="$to" '
		/^error/
		/^flow/ && $2 >= from && $2 < to && $3 >= from && $3 < to
		/^slice/ && $5 != "-" && $3 < to && $3 + $4 >= from {
			start = $3 < from ? from : $3
			printf "%s %.0f %.0f %s %s\n", $2, start, ($3 + $4 > to ? to : $3 + $4) - start, $5, $6
		}' | sort
}

for name in kernel-trace region-trace killed-trace mpi-trace; do
	divide "$recordings/$name"
	ktau export -o whole.pftrace "${runs[@]}" 2>/dev/null
	trace_events whole.pftrace 0 >whole.txt
	for ends in '1 4' '6 9'; do
		# shellcheck disable=SC2086 # They are two numbers.
		choose $ends
		ktau export -o part.pftrace "${stretch[@]}" 2>/dev/null
		trace_events part.pftrace 0 >part.txt
		cut_slices <whole.txt >expected
		check "$name, intervals $ends: the slices are those of the whole, cut" \
			diff expected <(from=0 to=1e30 cut_slices <part.txt; [ -s expected ] || echo nothing)
		silent "$name, intervals $ends: nothing lies outside" awk -v from="$from" -v to="$to" \
			'/^flow \?/ || (/^(slice|counter)/ && ($3 < from || $3 > to))' part.txt
	done
	rm -rf part.otf
	ktau export -f tau-trace --merge -o part.tau "${stretch[@]}" 2>/dev/null
	is "$name: TAU's trace is well nested, and as long as the stretch" "$(od -An -v -td8 -w24 part.tau/tau.trc |
		awk -v most=$(((to - from) / 1000 + 1)) -v ids=" $(awk '/EntryExit/ { printf "%s ", $1 }' part.tau/tau.edf)" '
			NR == 1 { first = $3 }
			index(ids, " " $1 % 2^32 " ") { calls++; bad += (open[$1] += $2) < 0; depth += $2 }
			END { print (calls > 0), bad, depth, ($3 - first <= most) }')" '1 0 0 1'
	has_otf2 "$name: OTF2" || continue
	ktau export -f otf2 -o part.otf "${stretch[@]}" 2>/dev/null
	run otf2-print -Werror -A part.otf/traces.otf2
	is "$name: OTF2 has the same slices, and both ends of each message" \
		"$status$err $(grep -c ^ENTER <<<"$out") $(grep -c ^MPI_SEND <<<"$out")" \
		"0 $(awk '/^slice/ && $5 != "-" && $6 != "gap"' part.txt | wc -l) $(grep -c ^MPI_RECV <<<"$out")"
done

ktau report --json "${stretch[@]}" >job.json
json "a stretch of a job has no figures from the whole run's collectives" job.json \
	'.job.ranks == 2 and .job.collectives == [] and .job.span_ns == 0 and .job.imbalance == null and
	 .stragglers == null and .stretch.lacks_regions and all(.threads[]; .regions | length == 1)'
run ktau report "${stretch[@]}"
like "and the text says why" "$(tr -s ' \n' ' ' <<<"$out")" \
	'Regions, values and I/O by file are not kept by interval.*MPI calls are not kept by interval'

divide "$recordings/kernel-trace"
choose 2 8
ktau export -o part.pftrace "${stretch[@]}" 2>/dev/null
trace_events part.pftrace 0 | grep ^counter >counters
silent "counters start at 0, and never fall" awk '$4 < last[$2] || (!($2 in last) && $4); { last[$2] = $4 }' counters
is "and end at the stretch's totals" \
	"$(awk '$2 !~ /INCL_|NUM_/ && $4 !~ /^0x/ { last[$2] = $4 } END { for (i in last) if (last[i]) print i, last[i] }' counters | sort)" \
	"$(ktau report --json "${stretch[@]}" | jq -r '.threads[] | .tid as $tid | .regions[0] | .events + .sums |
		to_entries[] | select(.value.excl_ns > 0) | "\($tid)/\(.key) \(.value.excl_ns)"' |
		grep -F -f <(awk '{ print $2 " " }' counters) | sort)"

divide "$recordings/io"
choose 2 8
ktau report --json "${stretch[@]}" >io.json
json "a stretch has no I/O by file" io.json '.io == null and .stretch.partial'
run ktau report --io "${stretch[@]}"
like "and --io says so" "$status $err" '^1 .*not kept by interval'

finish
