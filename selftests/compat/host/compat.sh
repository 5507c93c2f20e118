#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Recordings of each kind that a release has made still give the same numbers, and still export.
# ../record adds one.

. "$(dirname "$0")/../../lib/tap.sh"

compat=$KTAU_SOURCE/selftests/compat

# Keys may be added; all else stays. From 1.7 on, jq's == tells two spellings of one double apart.
# shellcheck disable=SC2016 # These are jq's variables.
kept='def keeps($old):
	if ($old | type) == "object" then . as $new | all($old | keys[]; . as $k | $new[$k] | keeps($old[$k]))
	elif ($old | type) == "array" then . as $new | length == ($old | length) and
		all($old | keys[]; . as $k | $new[$k] | keeps($old[$k]))
	elif ($old | type) == "number" then type == "number" and . - $old == 0
	else . == $old end;
	keeps($expected[0])'

# exports RECORDING FORMAT...
exports()
{
	local format

	for format in "${@:2}"; do
		ktau export -f "$format" -o "${1##*/}-$format" "$1" || return
	done
}

for expected in "$compat"/recordings/*.json; do
	recording=${expected%.json} kind=$(basename "$expected" .json)
	ktau report --json "$recording" >report.json 2>/dev/null
	json "$kind: the same numbers" report.json --slurpfile expected "$expected" "$kept"
	check "$kind: a report" ktau report "$recording"
	if [ -e "$recording.folded" ]; then
		check "$kind: the same stacks" diff "$recording.folded" \
			<(ktau export -f folded --all -o - "$recording" 2>/dev/null | LC_ALL=C sort)
	fi
	if [ -e "$recording.stretch" ]; then
		ktau report --json --since 100ms --until 200ms "$recording" >stretch.json 2>/dev/null
		json "$kind: the same stretch" stretch.json --slurpfile expected "$recording.stretch" "$kept"
	fi
	formats=(csv folded pprof tau-profile)
	if [[ $kind == *trace ]]; then
		formats+=(perfetto tau-trace)
		has_otf2 "$kind: the same timeline" &&
			check "$kind: the same timeline" diff "$recording.timeline" <("$compat/timeline" "$recording")
	fi
	check "$kind: ${formats[*]}" exports "$recording" "${formats[@]}"
done

jq '.threads[0].regions[0].incl_ns += 1' report.json >changed.json
json "a nanosecond's change would be noticed" changed.json --slurpfile expected "$expected" "$kept | not"
finish
