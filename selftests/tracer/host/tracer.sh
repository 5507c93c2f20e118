#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Values, marks, messages, definitions and throttling, as the library records them.
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/tracer/chunks.sh"

stats='.threads[0] | . as $t | def stats($name): [$t.stats[] |
	select($t.process.quantities[.quantity - 1].name == $name) |
	[.node, .count, .min, .max, .sum, .m2]];'

check_all()
{
	record tracer values
	holds "a value has its count, extremes, sum and deviation" \
		"$stats"' stats("plain") == [[0, 8, 2, 9, 40, 32]]'
	holds "which a large mean does not blur" "$stats"' stats("offset")[0][5] == 32'
	holds "values are kept by enclosing regions on request" \
		"$stats"' stats("size") == [[0, 1, -1.5, -1.5, -1.5, 0], [1, 2, 10, 20, 30, 50]]'
	holds "flags are kept, and what is not finite is counted" '.lost == {values: 2} and
		[.processes[0].quantities[:3][] | .flags] == [1, 2, 4]'
	holds "each value is in the trace, unless it is untraced" "$stats"' stats("hidden")[0][4] == 3
		and [of_type(6)[][4].value][16:] == [-1.5, 10, 20, 1]'

	record tracer marks
	holds "marks are counted by text and position" '[.threads[0].marks[:2][] |
		[.text, .file, .line, .count]] == [["again", "a.c", 7, 3], ["", "", 0, 1]]'
	holds "a long text is cut between characters, and counted" \
		'.threads[0].marks[2].text == "x" * 2046 and .lost == {mark_text: 1}'
	holds "past 1,000 texts the profile counts by position, and the trace keeps all" '.threads[0] |
		(.marks[-1] | [.i, .flags, .text, .file, .count]) == [1000, 1, "", "many.c", 103] and
		(of_type(7) | length == 1105 and .[-1][4].text == "text 1099")'

	record tracer messages
	holds "messages are summed by kind and peer, and a late rank holds" \
		'[.threads[0].traffic[] | [.kind, .peer, .count, .bytes, .min_bytes]] ==
		[[0, 1, 2, 5000000100, 100], [1, 2, 1, 0, 0], [2, 1, 1, 8, 8], [3, 1, 1, 16, 16]] and
		.processes[0].rank == 5 and .lost == {dropped_calls: 1}'
	holds "the trace has each one" '.threads[0] | .trace[0][1] == .trace[1][1] and
		[of_type(8)[:3][] | [.[3], .[2], .[4].tag, .[4].communicator, .[4].bytes, .[4].order]] ==
		[[0, 1, 7, 99, 100, 0], [0, 1, -8, 99, 5000000000, 0], [1, 2, 7, 99, 0, 3]]'

	record tracer definitions
	holds "groups, sources and metadata are kept once, and inherited" '[.threads[].process |
		[(.details[-1] | .group, .file, .line), (.details | length < 4), (.metadata[] | .key, .text), .rank]] ==
		[1, -1 | ["MATH|HOT", "s.c", 12, true, "key", "text", .]]'
	holds "a blob is written once, and inherited on request" '.threads as [$parent, $child] |
		def of($t): [.blobs[] | select(.id == $t.process.id) | [.type, .data, .profile]];
		of($parent) == [["own", "first", $parent.id], ["kept", "second", "0"]] and
		of($child) == [["kept", "second", "0"]]'
	holds "a tool's losses add up" '.lost == {widgets: 5}'
}

check_all

throttled='$out == "0" and all_calls.tiny == 101 and
	[.threads[0].spans[] | [.flags, .skipped]] == [[0, 0], [1, 899]] and agrees'
record tracer throttled by-call
holds "a hot tiny region is throttled, and its later calls counted" "$throttled"
record KTAU_THROTTLE=' 100 , 1 S ' tracer throttled
holds "KTAU_THROTTLE does the same" "$throttled"
record KTAU_THROTTLE=100,1ns tracer throttled
holds "a region that takes longer is not" '$out == "1" and all_calls.tiny == 1000'
for bad in 100 -1,1us 100,fast; do
	run env KTAU_RECORD=1 KTAU_THROTTLE=$bad "$programs/tracer" throttled
	like "KTAU_THROTTLE=$bad is refused, and throttles nothing" "$out $err" '^1 ktau: .*KTAU_THROTTLE'
done

record tracer timed_leaves
holds "a leave can give its call's time, to the nanosecond" \
	'total(.threads[0].nodes[1:][].self_ns) == ($out | tonumber) and all_calls.timed == 1000 and
	.lost == {forced_closes: 1} and agrees'

record tracer own_work
holds "a tool's own work counts as KTAU's cost" '.threads[0].own_ns > 99000000 and all_calls.within == 1'
is "and it can learn the run's directory" "$out" "$(realpath ktau.out/*)"

launcher=(ktau run --)
check_all

finish
