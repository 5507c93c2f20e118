#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The chart of ktau report --html, as someone uses it in headless Chromium.
#
# runs: once
# shellcheck disable=SC2016 # Filters have jq's variables.

. "$(dirname "$0")/../../lib/tap.sh"

models=$KTAU_BUILD/selftests/history
odd=$'it\'s a\t<b>\xff'
export TZ=UTC

mkdir runs
"$models/generate" runs/minute --children 3 neighbour@10+2 quota@25+2 lock@35+3 >/dev/null
"$models/generate" many --seconds 400 neighbour@{40..320..40}+2 >/dev/null
"$models/varied" month 8000
"$models/uneven" "$odd" --ticks 40 --interval 0.25 --late 0.02 --stolen 0.1
"$models/uneven" spring --ticks 3 --interval 7200 --unix-ns "$(date -d '2026-03-28 22:00' +%s%N)"
ktau report --html runs >minute.html 2>/dev/null
ktau report --html --all --thread 501 --since 20s runs >part.html 2>/dev/null
ktau report --html many >many.html
ktau report --html month >month.html
ktau report --html "$odd" >odd.html
TZ=CET-1CEST,M3.5.0,M10.5.0/3 ktau report --html spring >spring.html

cat >steps <<EOF
open minute.html
look minute
drag #plot 0.175 0.175
look clicked
drag #plot 0.61 0.175
look dragged
click [data-action=in]
look zoomed
drag #plot 0.5 0.5
look clicked_zoomed
click [data-action=later]
look later
press Escape
look escaped

drag #plot 0.99 0.99
press Home ArrowLeft ArrowRight ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowLeft
look stepped
press Enter End
look at_end
press - -
look zoomed_out

click #episodes button|2026-01-05 00:00:25
look listed
press Shift+Tab Enter
look tabbed

open part.html
click #episodes button|2026-01-05 00:00:25
look part
open odd.html
drag #plot 0.31 0.51
look odd
open spring.html
look spring

open many.html
look many
click #episodes summary
look opened

open month.html
look month
click #marks div
look marked
press Escape + + + + + + Home Shift+ArrowRight Shift+ArrowRight
look early

scheme dark
width 360
open minute.html
look narrow
width 1150
look widened
scripts off
open minute.html
look plain
EOF
timeout 240 python3 "$KTAU_SOURCE"/selftests/{report/browser.py,history/chart_probe.js} <steps >seen.json 2>browser.log ||
	diag "$(tail -n 5 browser.log)"

# seen NAME LOOK [JQ-OPTION...] FILTER
seen()
{
	json "$1" seen.json "${@:3:$#-3}" 'def near($value): . - $value | fabs < 0.01;'"$2 | ${*: -1}"
}

# agrees NAME LOOK FROM TO: the command that the page shows reports on the milliseconds FROM to TO of
# the run, to within 20, and its JSON has the page's figures.
agrees()
{
	eval "$(jq -r "$2.command" seen.json) --json" >stretch.json
	is "$1" "$(jq -c --slurpfile report stretch.json --argjson from "$3" --argjson to "$4" \
		-f "$KTAU_SOURCE/selftests/history/chart_faults.jq" <(jq "$2" seen.json) 2>&1)" "[]"
}

seen "nothing is fetched, and the console is empty" . \
	'.errors == [] and (.requests | length == 8 and all(test("^file:.*/[a-z]+\\.html$")))'
seen "no name becomes markup" '[.marked, .odd]' 'all(.tags == ["script"])'

ktau report --json runs/minute >minute.json
seen "the chart stacks the states as rates" .minute --slurpfile report minute.json '.heights as $drawn |
	[$report[0].intervals | to_entries[] | .key as $at | .value |
	 (("preempted", "throttled", "runnable", "fault") as $state |
	  $drawn[$state][$at] - (.events[$state].excl_ns // 0) / 1e9),
	 ([$drawn[][$at]] | add) - ([.events[].excl_ns, -(.waits[] | select(.idle).excl_ns)] | add) / 1e9] |
	length == 300 and all(near(0))'
seen "so the planted neighbour has two threads' worth" .minute \
	'.heights.preempted[9:13] | map(. * 10 | round) == [0, 20, 20, 0]'
seen "each has its own colour, which the legend gives" .minute '.fills == .legend and ([.fills[]] | unique | length == 9)'
seen "the axes have the time of day and the offset" .minute \
	'(.times[1] | .[0] == "00:00:10" and (.[1] | near(1 / 6))) and (.offsets[3] | .[0] == "+30s" and (.[1] | near(0.5)))'
agrees "at first the tables are of the whole run" .minute 0 60000

agrees "a click chooses an interval" .clicked 10000 11000
seen "and names it, with its culprit" .clicked '.chosen == "2026-01-05 00:00:10 to 00:00:11 UTC (1.00 s, from +10s)" and
	.command == "ktau report --since 10s --until 11s runs/minute" and (.hint | index("preempted: 2")) and
	(.culprits[0].cells | del(.[1]) == ["2.00 s", "2.000", "400", "preempted", "by hog[99]"])'
agrees "a drag chooses a stretch, also backwards" .dragged 10000 37000
seen "which is marked, and shows its waits" .dragged '(.marker | (.[0] | near(10 / 60)) and (.[1] | near(37 / 60))) and
	.waits[0].cells[3:] == ["400", "lock", "table_lock", "sys_futex", "server[500]"] and
	(.waits | length == 11 and .[-1].cells[-1] == "the rest")'
seen "the zoom fits it" .zoomed '(.marker[0] | near(0.1)) and (.marker[1] | near(0.9))'
agrees "and a click still finds its interval" .clicked_zoomed 23000 24000
seen "the view moves on, and the choice stays" . '.later.times[0][0] == "00:00:25" and .later.chosen == .clicked_zoomed.chosen'
seen "Esc resets both" . '[.escaped, .minute] | map(del(.heights)) | .[0] == .[1]'

agrees "the arrow keys choose, and Shift extends" .stepped 2000 5000
agrees "End chooses the last interval" .at_end 59000 60000
seen "and the zoomed view follows" .at_end '(.marker[0] | near(2.75 / 3.75)) and (.marker[1] | near(1))'
seen "the key - zooms out" . '.zoomed_out.times == .minute.times'

seen "the episodes of the JSON are listed, the costliest first" .minute --slurpfile report minute.json '
	.episodes | length == 3 and (.[0] | startswith("2026-01-05 00:00:35 for 3.00 s: ")) and
	(map(sub("^.*? s: "; "")) | sort) == ([$report[0].episodes[].finding.text] | sort)'
seen "and marked where they were" .minute '(.marks | map(.across | map(. * 60 | round)) | sort) == [[10, 12], [25, 27], [35, 38]] and
	(.marks[-1] | .text == "1" and (.across[0] | near(35 / 60)))'
agrees "a click on one chooses it" .listed 25000 27000
seen "with no zoom if it is wide enough" . '.listed.pressed == ["2026-01-05 00:00:25"] and .listed.times == .minute.times'
seen "so does the keyboard" .tabbed '.pressed == ["2026-01-05 00:00:10"] and (.command | test("--since 10s --until 12s"))'
seen "of many, all are marked, and a click lists the smaller ones" '[.many.marks, .many.episodes, .opened.episodes]' \
	'map(length) == [8, 5, 8]'

agrees "a page of one thread and a stretch keeps to them" .part 25000 27000
seen "and --all adds the idle time" .part '.command == "ktau report --since 25s --until 27s --all --thread=501 runs/minute" and
	([.heights[][30]] | add | near(1)) and .waits[-1].cells[4] == "poll (idle)"'
agrees "the command has a run of any name, and intervals that are not round" .odd 3010 5260
seen "times of day are those of the report's zone, through a change of the clocks" .spring \
	'(.chosen | startswith("2026-03-28 23:00:00 CET to 2026-03-29 06:00:00 CEST (6h,")) and
	 (.times | map(.[0]) == ["03-28 23:00", "2026-03-29", "01:00", "03:00", "04:00", "05:00"] and (.[3][1] | near(0.5)))'

check "8,000 intervals with hundreds of waits and culprits take under 3 MB" test "$(stat -c %s month.html)" -lt 3000000
seen "and are drawn as a few hundred bars" .month '.points | length > 0 and max < 1500'
seen "the many waits leave room for culprits" .month '[.waits, .culprits] | map(length) == [11, 11]'
seen "sums past 2^53 ns are exact" .month '.states[-1].ns == "10368000000000001"'
agrees "where the page lacks rows, the rest is exact" .early 0 973216
seen "two seconds in a month have a mark that can be hit" .month \
	'.marks | length == 1 and (.[0].across | .[1] - .[0] > 0.015 and (add / 2 | near(0.5)))'
agrees "which chooses them" .marked 1296004000 1296006000
seen "and zooms until they can be seen" .marked '(.marker[0] | near(0.45)) and (.marker[1] | near(0.55)) and
	(.heights.preempted[30] | near(2.8)) and .heights.preempted[20] == 0'
seen "their culprit and their wait are there, however little of the month they had" .marked '
	.culprits[0].cells[5] == "by <img/src=x>\\x09\u0027\"[99]" and .culprits[0].ns == "5600000000" and
	.waits[0].cells[5] == "/</template><b>\\x0a\\xff&lt;"'

seen "a narrow page does not scroll sideways" .narrow '(.sideways | not) and (.times | length == 2)'
seen "a dark page has the same chart, with marks in its own ink" . '.narrow.marks[0].colour == .narrow.ink and
	.narrow.ink != .minute.ink and .widened.fills == .minute.fills and
	(.widened.times | map(.[0])) == (.minute.times | map(.[0]))'
seen "without scripts, a table stands for the chart" .plain '.heights == null and (.episodes | length == 3) and
	(.plain | length == 24) and [.plain[] | select(.widths.preempted > 100).from] == ["2026-01-05 00:00:11"]'
seen "which is hidden otherwise" .minute '.plain == []'

finish
