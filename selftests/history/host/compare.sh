#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau diff by rate and by total, its noise and its threshold, on made-up runs with known answers.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../../report/mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

generate=$KTAU_BUILD/selftests/history/generate
uneven=$KTAU_BUILD/selftests/history/uneven
export TZ=UTC LC_ALL=C

# alarms PROGRAM PERCENT BEFORE AFTER: of 20 pairs of runs with those options, how many exceed the
# threshold, and how many have a finding.
alarms()
{
	local exceeded=0 found=0 seed

	for seed in {1..20}; do
		rm -rf first second
		# shellcheck disable=SC2086 # They are lists of options.
		"$1" first $3 --seed "$seed" >/dev/null && "$1" second $4 --seed "10$seed" >/dev/null || return
		run ktau diff --threshold "$2" first second
		[[ $status == [03] ]] || return
		exceeded=$((exceeded + (status == 3)))
		[[ $out != *$'\n1. '* ]] || found=$((found + 1))
	done
	echo "$exceeded $found"
}

noisy='--noise 0.25 --late 0.4'
is "equal services of different lengths trip nothing" \
	"$(alarms "$generate" 0 '--seconds 15 --noise 0.5' '--seconds 90 --noise 0.5')" '0 0'
is "nor if one is too short to show its noise" "$(alarms "$uneven" 0 "$noisy --ticks 100" "$noisy --ticks 3")" '0 0'
is "nor if their intervals differ" \
	"$(alarms "$uneven" 0 '--noise 0.1 --interval 9 --ticks 20' '--noise 0.3 --ticks 40')" '0 0'
is "nor if their load drifts" \
	"$(alarms "$uneven" 0 "$noisy --memory 0.9 --ticks 30" "$noisy --memory 0.9 --ticks 300")" '0 0'
is "a third more work does" \
	"$(alarms "$uneven" 10 '--noise 0.1 --ticks 40' '--noise 0.1 --ticks 100 --load 0.4')" '20 20'
is "and so does a burst, which is no noise of its own run" \
	"$(alarms "$generate" 10 '--seconds 60' '--seconds 30 neighbour@10+5')" '20 20'

"$uneven" calm --ticks 100
"$uneven" robbed --ticks 40 --stolen 0.5
run ktau diff --json --threshold 20% calm robbed
like "a service that is as busy, but waits more, exceeds it" "$status $err" '^3 .*the waiting time grew by 50.0% of the busy'
json "rates and totals are both in the JSON" <(echo "$out") '.by == "rate" and .elapsed == null and
	.threshold == {percent: 20, exceeded_by: "waiting"} and .busy.within_noise and
	.before.elapsed_ns == 100e9 and .after.total_ns == 40e9 and
	(.events[0] | [.event, .before_ns, .after_ns, .change_ns, .after_ns_per_s, .within_noise]) ==
		["preempted", 0, 6e9, 6e9, 15e7, false] and
	(.findings[0] | [.kind, .ns, .object]) == ["neighbour", 15e7, "hog"]'
run ktau diff --threshold 20% robbed calm
like "the way back does not" "$status $out" '^0 .*By: +rate.*1\. 150 ms/s less waiting.*threshold of 20% holds'
run ktau diff --threshold 60 calm robbed
is "nor a smaller change" "$status" 0
run ktau diff --by total --threshold 20% robbed calm
like "totals can be asked for" "$status $out" '^3 .*By: +total.*the elapsed time grew by 150.0%'

"$uneven" job --job --load 1 --ticks 20
"$uneven" slower --job --load 1 --ticks 26
run ktau diff --threshold 10% job slower
like "a job that takes longer exceeds it" "$status $out" '^3 .*\+6.00 s \(30.0%\) elapsed.*By: +total.*1\. 4.20 s more in'
run ktau diff --threshold 10% --by RATE job slower
like "though its rates are the same" "$status $out" '^0 .*By: +rate'
"$uneven" idler --job --load 0.3 --ticks 40
run ktau diff --threshold 10% idler job
like "one that works more to end sooner does not" "$status $out" '^0 .*holds: the busy time grew .*sooner'

"$generate" night --seconds 120 disk@90+30 fork@70+2 >/dev/null
run ktau diff --json --before 00:00:10..00:01 --after -30s night
json "two stretches of one run compare by rate" <(echo "$out") '.by == "rate" and
	[.before, .after | .stretch | .since.offset_ns, .until.offset_ns] == [10e9, 60e9, 90e9, 120e9] and
	[.findings[].kind] == ["disk"] and (.findings[0].ns - 2e9 | fabs) < 1e7 and all(.regions[]; .region == "server")'
run ktau diff --before 90s --after 90s night
has_lines "one time divides a run" "Before: night: 90.0 s, 5 threads
2026-01-05 00:00:00 to 00:01:30 UTC, 0s to 1m30s of the run's 2m
After: night: 30.0 s, 4 threads"
like "and what is within the noise is marked" "$out" 'server +sys_write +[^~]* ~[-+]'
run ktau diff --before '10s to 60s' --after 50s.. night
like "stretches that overlap are pointed out" "$status $err" '^0 .*overlap'
run ktau diff --json --since 5s --until 25s calm robbed
json "--since and --until hold for both runs" <(echo "$out") '[.before, .after | .total_ns] == [20e9, 20e9]'
run ktau diff --since 50s calm robbed
like "and name the one that they miss" "$status $err" '^1 .*had ended.*the run after, robbed'

"$generate" merged --seconds 6000 --threads 8 --keep 1M >/dev/null
"$generate" minute --threads 8 --seed 2 >/dev/null
"$generate" heavier --threads 8 --seed 2 --load 0.35 >/dev/null
is "merged intervals give their noise too" "$(for after in minute heavier; do
	ktau diff --threshold 0 merged $after >/dev/null; echo -n $?; done)" 03

mock small small
mock more small 3
mock killed killed
mock plain plain
run ktau diff --threshold 5% small more
like "short runs say that their noise is not known" "$status $out" '^3 .*Noise: +not known.*exceeded'
run ktau diff --threshold 5% more killed
like "a run that was killed cannot pass" "$status $err" '^1 .*cannot be judged, as a run is incomplete'
run ktau diff --threshold 5% --by rate plain plain
like "nor rates without kernel time" "$status $err" '^1 .*cannot be judged'
for case in '--threshold ten:not a percentage' '--threshold -5:not a percentage' '--threshold 0.1:10% or 0.1%' \
	'--by speed:neither rate nor total' '--before 1..2..3:not a stretch' '--after soon:not a time'; do
	# shellcheck disable=SC2086 # It is an option and its value.
	run ktau diff ${case%:*} small more
	like "${case%:*} is refused" "$status $err" "^2 .*${case#*:}"
done

finish
