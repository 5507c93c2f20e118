#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A recording grows in proportion to the job, and what is not repeated in it is still reported.
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/recording.sh"

# alone NAME COMMAND...: as "record", with no collector.
alone()
{
	run env KTAU_RECORD=1 KTAU_DIR="$1" "${@:2}" 2>/dev/null
	read_recording "$1"
}

# collected NAME COMMAND...
collected()
{
	record "$1" -- "${@:2}"
}

# with_io NAME COMMAND...
with_io()
{
	record "$1" --io -- "${@:2}"
}

# proportional LABEL HOW TURNS COMMAND...: ten times the TURNS, which COMMAND gets as its last
# argument, take at most 12 times the bytes. The larger recording is the latest.
proportional()
{
	local small large

	rm -rf small large
	"$2" small "${@:4}" "$3"
	"$2" large "${@:4}" $((10 * $3))
	small=$(cat small/*/*.ktau | wc -c)
	large=$(cat large/*/*.ktau | wc -c)
	check "$2: $1 take bytes in proportion" test "$status" = 0 -a "$large" -le $((12 * small))
}

whole='.complete and (.lost | add // 0) == 0'
number='def number: tostring | "000000"[length:] + .;'

for how in alone collected; do
	proportional "forks with new names" $how 15 growth forks_and_names
	recorded "$how: and each child has the names that it used" "$number $whole"' and
		[.threads[1:][] | [.regions[1:][].name] | sort] ==
		[range(150) | ["region " + number, "work"]]'
	recorded "$how: with their groups and values" "$number"'
		[.threads[1:][] | [.regions[].group // empty, (.values | to_entries[] | .key, .value.sum)]] ==
		[range(150) | ["group " + number, "value " + number, .]]'

	proportional "forks with new metadata and blobs" $how 15 growth forks_and_metadata
	recorded "$how: and each child has the metadata as of its fork" "$number $whole"' and
		[.threads[1:][].metadata | [.turn, length, (keys | .[-2])]] ==
		[range(150) | ["turn " + number, . + 2, "key " + number]]'
	"$KTAU_BUILD/selftests/tracer/chunks-plain" large/*/*.ktau >chunks.json
	json "$how: and the blobs, as copies or as its parent's" chunks.json -s '
		(map(select(.chunk == "blob")) | group_by(.id) | map(length)) +
		(map(select(.chunk == "names" and .first == 0 and .inherits >= 2).inherited_blobs)) |
		sort == [range(1; 151), 150]'
done

proportional "threads with new names" alone 15 growth threads_and_names
recorded "and all are there" "$whole"' and calls("work") == 150'

proportional "flushes with new names" alone 40 growth flushes_and_names
recorded "and all are there" "$whole"' and (.threads[0].regions | length) == 402'

alone generations growth generations 100
recorded "metadata passes through any number of generations" "$whole"' and
	[.threads[].metadata | length] == [range(1; 101), 100]'

proportional "a shell's forks with new files" with_io 15 \
	bash -c 'for ((i = 0; i < $0; i++)); do echo >"file$i"; x=$(echo); done'
check "and the report names the last file" grep -q file149 <(ktau report --io --all large)

# The pipe stays open until the child has ended.
KTAU_RECORD=1 KTAU_TRACE=1 KTAU_DIR=orphan bash -c 'growth orphan 100; :' 2>/dev/null | cat
read_recording orphan
recorded "a child whose parent wrote no names has its own" '.complete == false and
	(.threads[-1] | [.regions[1].name, .regions[1].group, (.values | keys[])]) ==
	["region 000099", "group 000099", "value 000099"]'
like "the report says that it may lack metadata" "$(ktau report orphan 2>&1)" 'may lack metadata'
ktau export -f tau-trace -o tau orphan 2>/dev/null
check "and its timeline has the right group" grep -q 'group.000099 .*"region 000099' tau/*.edf

alone shuffled KTAU_TRACE=1 growth shuffle 600
is "a profile that is written as many updates has every call" \
	"$(jq -r '.threads[0].regions[1:][] | "\(.name) \(.calls)"' "$recording" | sort)" "$out"
recorded "and every value and mark" "$whole"' and
	(.threads[0] | [([.values[].count] | add), ([.marks[].count] | add)]) == [600, 600]'
"$KTAU_BUILD/selftests/tracer/chunks-plain" shuffled/*/*.ktau >chunks.json
json "most of its chunks are small, and it agrees with the trace" chunks.json -s \
	-L "$KTAU_SOURCE/selftests/tracer" 'include "chunks"; (model | agrees) and
	(map(select(.chunk == "profile").size) | length > 20 and sort[length / 2 | floor] < 16384)'

mock_recording-plain made-up increments
read_recording made-up
recorded "increments that are worked out by hand are read as specified" "$whole"' and
	(.threads[0] | [[.regions[1:][] | .name, .calls, .group], .values.sent.sum, .metadata]) ==
	[["queue", 5, "solver|hot", "checkpoint", 2, null], 8, {queue: "sent"}]'

finish
