#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau report --html, as someone uses it in headless Chromium.
#
# runs: once
# shellcheck disable=SC2016 # Filters have jq's variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

name="'\"><b x=1>&lt;"
"$mpi_helpers/generate" small neighbour 4 400 2 "$name" >/dev/null
"$mpi_helpers/generate" large neighbour 200 40 2 "$(printf 'long%.0s' {1..200})"$'\xff\e[2J' >/dev/null
mock server waits
mock hostile futexes <<<$'lock 1 main </script><img/src=x> </template><!--<script> __proto__ a\xff\r\tb'
mock build processes <<'EOF'
10 1 0 1000 child:980:12 make -j2
11 10 10 100 - cc1 quick.c
12 10 10 990 child:950:13 sh -c </script><b>'"
13 12 20 980 - cc1 slow.c
EOF
# 600 processes, each with 100 frames of its own.
awk 'BEGIN { for (i = 0; i < 600; i++) { printf "lock 1"; for (j = 0; j < 100; j++) printf " f%d_%d", i, j; print "" } }' |
	mock big futexes

pages=(small large server hostile build big)
for page in "${pages[@]}"; do
	ktau report --html "$page" >"$page.html"
done
ktau report --html --all server >all.html

cat >steps <<EOF
$(for page in "${pages[@]}" all; do printf 'open %s.html\nlook %s\n' "$page" "$page"; done)

open server.html
point #graph div|lookup
look pointed
click #graph div|lookup
look zoomed
click #graph div|main
look zoomed_out
click #reset
look reset

press /
type CACHE_l
look searched
press Enter
look first_match
press Enter
look second_match
press Escape
look escaped
type app.c
look by_file
type (
look no_match

press Escape Tab ArrowDown ArrowDown ArrowDown ArrowRight
look moved
press Enter
look entered
press ArrowUp Escape
look left

click #findings button
look shown
click #waits summary|lookup (app.c:7)
look opened

open hostile.html
click #search
type </script>
look hostile_search
EOF
timeout 240 python3 "$KTAU_SOURCE"/selftests/report/{browser.py,probe.js} <steps >seen.json 2>browser.log ||
	diag "$(tail -n 5 browser.log)"

# seen NAME LOOK FILTER: the filter may use $n, the start of every name of the small job.
seen()
{
	json "$1" seen.json --arg n "$name" '
		def frame($name): first(.frames[] | select(.name == $name));
		def near($value): . - $value | fabs < 0.002;
		'"$2 | $3"
}

seen "nothing is fetched, and the console is empty" . \
	'.errors == [] and (.requests | length == 9 and all(test("^file:.*/[a-z]+\\.html$")))'
seen "no name becomes markup" '[.small, .server, .hostile, .build]' \
	'all(.tags == ["script"] and (.attributes | index("x") or index("src") | not))'
check "any bytes give valid UTF-8" iconv -f UTF-8 -t UTF-8 -o /dev/null ./*.html

ktau report --json server >server.json
seen "the page opens with the findings of the JSON" .server \
	".sections[0] == \"findings\" and .findings == $(jq -c '[.findings[].text]' server.json)"
seen "waits are summed by their line, and name the waker's" .server '.waits[:2] == [
	["900 ns", "15.0%", "1", "900 ns", "disk", "/data/<l\"og\\x0a\\xff>", "sys_fsync", "jbd2[88]"],
	["890 ns", "14.8%", "4", "700 ns", "lock", "cache_lock", "lookup (app.c:7)", "worker[101]\nevict (app.c:6)"]]'
seen "a click opens the stack" .opened '.waits[1][6] | test("mutex_lock\nlookup .app.c:7.\nmain .app.c:20.")'
seen "a stall has its cause" .server '.stalls[0] | .[0] == "1.50 us" and (.[3] | test("^fsync: blocked 900 ns"))'
seen "processes form a tree, with the chain" .build '.processes |
	map([.indent, .chain]) == [[8, true], [22, false], [22, true], [36, true]] and
	.[2].command == "sh -c </script><b>\u0027\""'

# The server has 6,005 ns that are not idle, and 13,500 that are.
seen "frames hang from their callers, as wide as their time" .server \
	'[frame("main", "insert", "lookup")] | map(.row) == [2, 3, 3] and (.[0].share | near(1860 / 6005)) and
	 (.[2].share | near(860 / 6005)) and (.[2].left | near(1000 / 6005))'
seen "each state has its colour" .server \
	'[frame("iter", "main", "___pthread_mutex_lock", "sys_futex", "lock: cache_lock").colour] | unique | length == 5'
seen "idle time is folded away" .server '(.note | test("13.5 us of idle")) and all(.frames[]; .classes != "idle")'
seen "in the heat map and the bars too" .server \
	'[.heat[1:][][-1]] == ["2.46 us", "40 ns", "0 ns", "0 ns"] and (.bars.app.blocked | near(2025 / 5475))'
seen "but not by --all" .all '[.frames[] | select(.classes == "idle").share] | add | near(13500 / 19505)'
seen "the tooltip has time, share, file and line" .pointed '.tip == ["lookup", "860 ns, 14.3% of all", "app.c:7"]'
seen "a click zooms" .zoomed '.zoomed and (frame("lookup").share | near(1)) and
	(frame("sys_write").share | near(50 / 860)) and all(.frames[]; .name != "insert")'
seen "also out to a caller" .zoomed_out 'frame("lookup").share | near(860 / 1860)'
seen "the button resets" . '.reset.frames == .server.frames and (.reset.zoomed | not)'

seen "a search marks and sums its matches" .searched '.matches == "4 frames: 1.18 us, 19.7% of all" and
	[.frames[] | select(.classes | test("match")).name] == [range(4) | "lock: cache_lock"]'
seen "Enter zooms to each, longest first" '[.first_match, .second_match]' \
	'map([.frames[].name] | [.[3], .[-1]]) == [["lookup", "lock: cache_lock"], ["insert", "lock: cache_lock"]]'
seen "Esc ends the zoom and the search" . '.escaped.frames == .server.frames and .escaped.matches == ""'
seen "files match too, and nested matches count once" .by_file '.matches == "7 frames: 2.34 us, 39.0% of all"'
seen "a search is plain text" .no_match '.matches == "No frame matches."'
seen "Tab and the arrow keys reach a frame, with its tooltip" .moved \
	'(.focus | startswith("lookup: 860 ns")) and .tip[0] == "lookup"'
seen "Enter zooms there" . '.entered.frames == .zoomed.frames'
seen "and Esc keeps the place" .left '(.zoomed | not) and (.focus | startswith("main: "))'
seen "a finding leads to its function" .shown '[.frames[] | select(.classes | test("match"))] | length > 0'

seen "frames' names stay text" .hostile '[.frames[2:7][].name] ==
	["main", "</script><img/src=x>", "</template><!--<script>", "__proto__", "a\\xff\\x0d\\x09b"]'
seen "and can be searched" .hostile_search '.matches | startswith("1 frame:")'

check "60,000 frames make a page of under 1 MB" test "$(stat -c %s big.html)" -lt 1000000
seen "which keeps the time of those left out" .big '(.note | test("narrowest frames")) and
	(frame("(narrower frames)").share * 600 | . > 0.95 and . < 1.05)'
seen "and lists some of the processes" .big '.processes | length == 40'

seen "a job's names stay text" .small '.title == "KTAU: \($n)generated" and
	(frame("\($n)work").share - 0.675 | fabs) < 0.01'
seen "the straggler comes first" .small \
	'.stragglers[1] == ["300 ms", "42.5%", "2", "\($n)node1", "preempted", "\($n)hog"]'
seen "the heat map has a row for each rank, and one hot cell" .small '(.heat | length) == 5 and
	.heat[3][.heat[0] | index("preempted")] == "300 ms" and
	.hottest == ["rank 2 on \($n)node1: preempted"]'
seen "bars are split by cause" .small '.bars["\($n)work"] |
	(.preempted - 0.158 | fabs) < 0.01 and (.user - 0.842 | fabs) < 0.01'
seen "histograms are drawn" .small '.charts | length == 9 and min > 50'
seen "and hold each call once" .small '.counted | unique == [0]'
seen "the slowest calls are listed" .small '.slowest[1] | .[0] == "\($n)work" and .[3] == "1.76 ms"'
seen "many ranks share rows, and the hot one is still named" .large \
	'(.heat | length) < 50 and (.hottest | length == 1 and (.[0] | startswith("rank 2 on")))'
seen "long names do not widen the page" .large '.sideways == false'

run ktau report --html --json small
is "two forms at once are a wrong call" "$status" 2

finish
