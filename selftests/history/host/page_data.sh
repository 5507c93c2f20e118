#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# When ktau report --html has a chart, and what it writes for it. chart.sh uses it in a browser.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../../report/mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

models=$KTAU_BUILD/selftests/history
export TZ=UTC

# template ID: its lines in $out.
template()
{
	local text=${out#*"<template id='$1'>"}

	printf %s "${text%%"</template>"*}"
}

# has_no_chart NAME ARGUMENT...
has_no_chart()
{
	run ktau report --html "${@:2}"
	unlike "$1" "$out" "<section id='history'"
}

"$models/generate" minute --children 3 neighbour@10+2 lock@35+3 >/dev/null
run ktau report --html --all minute
is "the states of each interval add up to its events in the JSON" \
	"$(template intervals | awk -F '\t' 'NR > 1 { ns = 0; for (i = 1; i < NF; i++) ns += $i; printf "%.0f\n", ns }')" \
	"$(ktau report --json minute | jq '.intervals[] | [.events[].excl_ns] | add')"

"$models/generate" quota --threads 1 quota@10+2 >/dev/null
run ktau report --html quota
like "the heat map does not call throttled time preempted" "$out" "title='server\[[0-9]+\]: throttled'[^>]*>[1-9]"
like "nor do the bars" "$out" "<div class='throttled' [^>]*title='throttled: [1-9]"

run ktau report --html --since 10s --until 12s minute
is "a stretch keeps its offsets in the run" "$(template edges | cut -f 2 | xargs)" "10s 11s 12s"

has_no_chart "one chosen interval has no chart" --since 10s --until 11s minute
mock old waits
has_no_chart "nor has a recording without a history" old
"$models/uneven" empty --empty
has_no_chart "nor one without kernel data" empty

# The clocks of Berlin went forward at 01:00 UTC, in the middle of the second interval.
"$models/uneven" spring --ticks 3 --interval 7200 --unix-ns "$(date -d '2026-03-28 22:00' +%s%N)"
run env TZ=CET-1CEST,M3.5.0,M10.5.0/3 ktau report --html spring
is "summer time begins within an interval" "$(template clocks | cut -f 1,3 | xargs)" "0 CET 10800000000000 CEST"

# After an hour, a thread goes on in a new entry.
"$models/generate" renewed --threads 2 --seconds 3700 --keep 64M >/dev/null
run ktau report --html renewed
json "a long run has renewed threads" <(ktau report --json renewed) '.threads | length > 2'
is "each of which has one row in the heat map" "$(grep -c "^<tr><td class='name' title='server\[" <<<"$out")" 2

"$models/varied" varied 300
run ktau report --html varied
like "names stay on their line, as text" "$(template series)" $'\tdisk\t/&#60;/template&#62;&#60;b&#62;\\\\x0a\\\\xff&#38;lt;\tsys_read\n'

finish
