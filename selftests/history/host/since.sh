#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau report --since and --until: which intervals each way of writing a time chooses.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../../report/mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

generate=$KTAU_BUILD/selftests/history/generate
uneven=$KTAU_BUILD/selftests/history/uneven
start=1767571200
export TZ=UTC LC_ALL=C

# ask RUN SINCE UNTIL [OPTION...]: an empty time is left out.
ask()
{
	run ktau report ${2:+--since "$2"} ${3:+--until "$3"} "${@:4}" "$1"
}

# chooses RUN SINCE UNTIL OFFSETS: the header gives "FROM to TO", or "whole".
chooses()
{
	local expected=", $4 of the run's"

	ask "$1" "$2" "$3" --threads
	[ "$4" != whole ] || expected=", the whole run"
	like "$1: '$2' to '$3' is $4" "$status $err$(tr -s ' \n' ' ' <<<"$out")" "^0 .*$expected"
}

# refuses RUN SINCE UNTIL STATUS REGEX
refuses()
{
	ask "$1" "$2" "$3"
	like "$1: '$2' to '$3' is refused" "$status $out$err" "^$4 ktau: .*$5"
}

"$uneven" short --ticks 120
for time in 90s 90 +90s 1.5m 1.5min '1m 30s' 1M30S ' 90 s ' '90 seconds' '1 minute and 30 seconds' 90000ms \
	0.025h -30s '- 30 secs' -0.5m 'last 30s' 0:01:30 00:01:30.000 '12:01:30 AM' 12:01:30a.m. \
	'2026-01-05 00:01:30' 2026/1/5_0:01:30 2026-01-05T00:01:30Z 2026-01-04T19:01:30-05:00 \
	2026-01-05t05:31:30+0530 20260105T000130Z '00:01:30 utc' '01:01:30 Europe/Berlin' 'Jan 05 00:01:30' \
	'monday 00:01:30' '5th January 2026, at 00:01:30' '05/Jan/2026:00:01:30 +0000' $'12:01:30\u202fam\r' \
	@$((start + 90)) $((start + 90)) $((start + 90))000 "$(date -d @$((start + 90)))" \
	"$(date -R -d @$((start + 90)))" "$(date -Ins -d @$((start + 90)))" \
	"$(date -d @$((start + 90)) '+%a %b %e %r %Z %Y')"; do
	chooses short "${time/\\u202[fF]/$'\xe2\x80\xaf'}" '' '1m30s to 2m'
done
chooses short '' 00:01 '0s to 1m'
chooses short start end whole
chooses short 0 now whole
chooses short -1h 2d whole
chooses short 23:50 00:01 '0s to 1m'
chooses short midnight 12:01am '0s to 1m'
chooses short 10.200 10.300 '10s to 11s'
like "a stretch that grew says so" "$out" 'wider than asked: an interval of 1s cannot'

before=$(date +%s)
ask short "$((before - start - 10)) seconds ago" '' --json
# shellcheck disable=SC2016 # It is a variable of jq.
json "ago counts from now" <(echo "$out") --argjson slow $(($(date +%s) - before)) \
	'.stretch.since.offset_ns / 1e9 | . >= 10 and . <= 11 + $slow'
refuses short '10 minutes ago' '' 1 'had ended by then; .* -10m.*runs from 2026-01-05 00:00:00 to 00:02:00 UTC, or from 0s to 2m'
before=$(date -d 'yesterday 23:50' '+%F %T')
ask short 'Yesterday 11:50pm' ''
like "yesterday is what date takes it for" "$err" "\(($before|$(date -d 'yesterday 23:50' '+%F %T')) UTC\)"
refuses short 1:30:00 '' 1 'had ended by then; .* an offset with units'
refuses short 2m '' 1 'had ended'
refuses short '' 0 1 'had not begun'
refuses short '' '2026-01-04 12:00' 1 'had not begun'
refuses short 00:01:30 00:01:00 1 'is not after .*swap them'
refuses short 00:01 +30s 1 'an offset counts from the start'
refuses short '00:01 PST' '' 1 'not in the local time zone, UTC'
refuses short 45:30 '' 2 'no time of day; .*45m30s'
refuses short 13:00pm '' 2 'from 1 to 12'
refuses short 2026-02-30 '' 2 'no calendar'
refuses short '01/05/2026 00:01' '' 2 'either way round'
refuses short '00:01 Mars/Olympus' '' 2 'does not know'
for time in ' ' soon 10x 1e3 '5 5' '00:01 00:02' $'\xff' 99999999999999999999999999h 1h30; do
	refuses short "$time" '' 2 'is not a time; give an offset'
done
run ktau report --since 2026-01-05 00:01 short
like "a time without quotes is recognised" "$status $err" "^2 .*in quotes: --since '2026-01-05 00:01'"
run ktau report short
has_lines "every longer run has its time of day" "Time: 2026-01-05 00:00:00 to 00:02:00 UTC"

"$uneven" days --ticks 72 --interval 3600
chooses days '2026-01-06 03:00' 05:00 '1d3h to 1d5h'
chooses days 23:00 'Jan 7 1am' '1d23h to 2d1h'
chooses days tue wed '1d to 2d'
chooses days 1d 2d '1d to 2d'
refuses days 03:00 '' 1 "several days .* '2026-01-05 03:00:00' or '2026-01-07 03:00:00'"
refuses days 23:00 01:00 1 'several days'
refuses days 2026-01-06 2026-01-06 1 'a date alone means the start'

"$uneven" night --ticks 48 --interval 600
TZ=EST5 chooses night 23:50 00:10 '4h50m to 5h10m'
# Summer time ends at 03:00 on that night, or begins at 02:00.
export TZ=CET-1CEST,J300,J5/3
chooses night '02:30 CEST' '02:30 CET' '30m to 1h30m'
like "both zones are named" "$out" '02:30:00 CEST to 02:30:00 CET'
refuses night 02:30 04:00 1 "occurs twice.*'2026-01-05 02:30:00 \+02:00' or '2026-01-05 02:30:00 \+01:00'"
export TZ=CET-1CEST,J5/2,J300
chooses night 01:30 03:30 '30m to 1h30m'
refuses night '2026-01-05 02:30' '' 1 'no clock showed'
refuses night 02:30 '' 1 'no clock showed'
export TZ=UTC

"$uneven" forward --set-at 20 --set-by 3600
chooses forward 00:00:10 01:00:30 '10s to 30s'
chooses forward 00:30 '' '20s to 1m'
"$uneven" back --set-at 40 --set-by -20
chooses back 00:00:05 00:00:10 '5s to 10s'
refuses back 00:00:30 '' 1 "was set back; .* '30s' or '50s'"
# The boundary at 40s and the end are printed as these times, which are rounded away from their intervals.
"$uneven" early --set-at 40 --set-by -19.7
refuses early 00:00:20 '' 1 "was set back; .* '20s' or '39.700s'"
"$uneven" late-end --set-at 55 --set-by -20.3
refuses late-end '' 00:00:40 1 "was set back; .* '40s' or '1m0.300s'"

# Real intervals start at any fraction of a second, and each a little late.
wrong=
for case in '1 0.004 100' '1 0.3 499' '1 0.004 900' '0.25 0.004 377'; do
	read -r interval late ms <<<"$case"
	rm -rf late
	"$uneven" late --ticks 12 --interval "$interval" --late "$late" --unix-ns "$start${ms}000000"
	for first in 0 1 4 9; do
		ask late "$(jq -n "$first * $interval")" "$(jq -n "($first + 2) * $interval")" --threads
		header=$(tr -s ' \n' ' ' <<<"$out" | grep -o "Time: .* of the run's [^ ]* .")
		[[ $header =~ Time:\ (.*)\ to\ (.*\ UTC),\ (.*)\ to\ (.*)\ of ]] || wrong+="$case: $out"
		times=("${BASH_REMATCH[@]}")
		for pair in 1 3; do
			ask late "${times[pair]}" "${times[pair + 1]}" --json
			jq -e "(.intervals | length) == 2 and (.stretch.wider | not) and
			       (.stretch.since.offset_ns / 1e9 - $first * $interval | . >= 0 and . <= $late)" \
				<<<"$out" >/dev/null || wrong+="$case: $header; "
		done
	done
done
is "round offsets, and what the header prints, choose just those intervals" "$wrong" ""

"$generate" planted --seconds 60 neighbour@20+2 fork@40+3 >/dev/null
ktau report --json --since 20s --until 22s planted >stretch.json
json "a stretch has its own finding and threads" stretch.json '.findings[0].kind == "neighbour" and
	.findings[0].ns == 4e9 and [.threads[].comm] == ["server", "server", "server", "server"] and
	.nr_processes == 1 and (.processes | length) == 1'
json "the JSON says which it is" stretch.json ".stretch == {
	since: {time: \"2026-01-05T00:00:20+00:00\", unix_ms: $((start + 20))000, offset_ns: 20e9},
	until: {time: \"2026-01-05T00:00:22+00:00\", unix_ms: $((start + 22))000, offset_ns: 22e9},
	partial: true, wider: false, merged: false, lacks_regions: false}"
ask planted 20s 22s --html
like "and so does the page" "$out" 'Time: +2026-01-05 00:00:20 to 00:00:22 UTC, 20s to 22s'
ask planted 20s 22s --thread 100000
like "a thread that lived at another time is not there" "$status $err" '^1 .*the stretch has no such thread'

"$generate" merged --seconds 6000 --threads 8 --keep 1M >/dev/null
ask merged 1000.5s 1001.5s
like "merging is named as the cause" "$(tr -s ' \n' ' ' <<<"$out")" 'wider than asked: .* were merged into one of'

mock old small
ask old 800ns ''
like "a recording without a history is shown whole" "$out" 'the whole run.*only one interval'

finish
