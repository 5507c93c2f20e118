#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016,SC2317 # Those are jq's variables; the guest's list calls the functions.
#
# The first finding names a planted cause, with its object, its place, and a time within 20% of what
# taking it away gains. Healthy programs raise no alarm. $KTAU_DIAGNOSIS names the cases, or is "all".
#
# A guest makes the recordings, and lists what they must show. Its clock counts instructions, so the
# load of the host changes no figure. They stay in build/results/diagnosis/.
#
# runs: once
# boots: guest

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/openmp/checks.sh"

results=$KTAU_BUILD/results/$(basename "$0" .sh)
vm=$KTAU_SOURCE/tools/vm

# begin NAME: the checks that follow are of that case.
begin()
{
	name=$1
	run=$results/$name/with
	ktau report --json "$run" >report.json 2>/dev/null
	ktau report "$run" >report.txt 2>&1
	json "$name: the report fits a page" report.txt -Rs '. / "\n" | length | . > 10 and . <= 61'
}

# finds KIND OBJECT PLACE NS: the first finding is of KIND. Its object matches the regular
# expression OBJECT, and "MODULE FUNCTION FILE:LINE" matches PLACE.
finds()
{
	local expected=$4

	diag "$name: $(jq -r --argjson ns "$expected" '.findings[0] |
		"found \(.ns / 1e5 | round / 10) ms, expected \($ns / 1e5 | round / 10) ms: \(.text)"' report.json)"
	json "$name: the first finding is $1" report.json --arg kind "$1" --arg object "$2" \
		--arg place "$3" --argjson ns "$expected" '.findings[0] | .kind == $kind and
		(.object // "" | test($object)) and (.ns / $ns - 1 | fabs) < 0.2 and
		(.where | if . then "\(.module) \(.function) \(.file):\(.line)" else "" end | test($place))' ||
		diag "$(<report.txt)"
}

# says REGEX: the first finding's text matches.
says()
{
	like "$name: its words" "$(jq -r '.findings[0].text' report.json)" "$1"
}

# compares KIND NS: ktau diff opens with that kind, and with that gain.
compares()
{
	ktau diff --json "$run" "${run}out" >diff.json 2>/dev/null
	json "$name: the comparison opens with $1" diff.json --arg kind "$1" --argjson ns "$2" \
		'.findings[0] | .kind == $kind and (.change_ns / $ns + 1 | fabs) < 0.2'
}

# Only costs that every program has may follow the program's own code.
raises_no_alarm()
{
	diag "$name: $(jq -r '.findings[].text' report.json)"
	json "$name: no alarm" report.json '.findings[0].kind == "compute" and
		all(.findings[].kind; IN("compute", "syscalls", "faults", "oversubscribed"))' ||
		diag "$(<report.txt)"
}

# has_episode KIND OBJECT TEXT FROM TO: one episode starts and ends within an interval of those Unix
# times, in milliseconds, and has a finding of KIND that matches both regular expressions.
has_episode()
{
	json "$name: an episode of $1" report.json --arg kind "$1" --arg object "$2" --arg text "$3" \
		--argjson from "$4" --argjson to "$5" '[.episodes[] | select(
		(.unix_ms - $from | fabs) <= 1000 and (.unix_ms + (.end_ns - .start_ns) / 1e6 - $to | fabs) <= 1000) |
		.finding | .kind == $kind and (.object // "" | test($object)) and (.text | test($text))] == [true]' ||
		diag "planted from $4 to $5" "$(jq -c '.episodes[]' report.json)"
}

# has_episodes COUNT: any others have less than a third of the extra time of each of those.
has_episodes()
{
	diag "$name: $(jq -r '.episodes[] | "\(.time): \(.finding.text)"' report.json)"
	json "$name: no other episode of their size" report.json --argjson count "$1" \
		'[.episodes[].extra_ns] | sort | reverse | length >= $count and (.[$count] // 0) < .[$count - 1] / 3'
	check "$name: the first page lists them" test "$(grep -c '^  .*:..:.*, for .*s: ' report.txt)" -ge "$1"
}

rm -rf "$results"
mkdir -p "$results"
KTAU_MODULES=$("$vm/modules" 6.12) || exit
export KTAU_MODULES KTAU_ENGINE=ftrace
# Such a clock leaps ahead while the guest waits for the host's files, so nothing there may time out.
OUT=$results ICOUNT=1 APPEND=sysctl.kernel.hung_task_timeout_secs=0 check "the guest runs the cases" \
	"$vm/boot" 6.12 "${vm@Q}/load && bash ${KTAU_SOURCE@Q}/selftests/diagnosis/record.sh"
# shellcheck disable=SC1091 # The guest wrote it.
. "$results/checks"
finish
