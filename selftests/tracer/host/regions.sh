#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Regions, their profile and their trace, without the module.
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/tracer/chunks.sh"

run "$programs/regions" not_recording
is "a program that does not record says and leaves nothing" "$status$err$(ls)" 0
run env KTAU_RECORD=0 KTAU_TRACE=1 "$programs/regions" not_recording
is "KTAU_RECORD=0 wins" "$status$err$(ls)" 0

record regions nested
like "one line says where the recording is, and why it has no kernel time" "$err" \
	$'^ktau: recording in /[^\n]*/ktau.out/[^\n]*, without kernel time: [^\n]+$'
holds "calls are counted by path" '.threads[0] | by_path ==
	{"/outer": 1, "/outer/middle": 3, "/outer/middle/inner": 6, "/outer/inner": 1}'
holds "the process is complete, named, and has its cost" '.lost == {} and
	(.processes[0] | .state == 1 and .program == "regions" and .cost_ps > 0)'
holds "the nodes hold the thread's whole time" \
	'.threads[0] | total(.nodes[].self_ns) <= .end_ns - .start_ns and .current == 0'
ktau report --json >report.json 2>report.err
json "the report has the same calls" report.json '.complete and
	([.threads[0].regions[] | {(.name): .calls}] | add | .middle == 3 and .inner == 7)'

record KTAU_TRACE=0 KTAU_RECORD=1 regions nested
holds "a profile needs no trace" '.threads[0] | .trace == [] and calls.inner == 7'

record regions recursion 1000
holds "recursion does not deepen the tree" '.threads[0] | by_path ==
	{"/recurse": 1, "/recurse/leaf": 1000, "/recurse/recurse": 999}'
holds "and its trace agrees" agrees

record regions mismatched
holds "a leave closes inner calls, and ignores what is not open" \
	'(.threads[0] | story) == "+a +b +c !c !b -a +unwound !unwound" and
	.lost == {forced_closes: 3, dropped_calls: 1}'

record regions names
holds "any text is a name, in every thread; one too long is counted" 'all_calls ==
	{shared: 3, "tab\t\"quote\"\né": 1, ("x" * 65535): 1, "name 2999": 1} and
	.lost == {region_names: 1}'

record regions switched
holds "while off, enters are ignored and open calls end as usual" \
	'(.threads[0] | story == "+open +inside -inside -open +after -after" and
	[of_type(9)[][2]] == [0, 1, 0, 1]) and .processes[0].switched_off == 2'

record KTAU_BUFFER=16K regions keeps_errno
holds "no call changes errno" '.threads[1].nodes | length == 2001'

for seed in 1 2 3 ${KTAU_TORTURE:+$(seq 4 200)}; do
	record KTAU_BUFFER=$((16 << seed % 3))K regions random_calls "$seed"
	holds "random calls, seed $seed: the profile is what the trace adds up to" \
		'all_calls == ($out | fromjson) and (.threads[0] |
		total(of_type(6)[][4].value) == .stats[0].sum and
		total(of_type(8)[][4].bytes) == total(.traffic[].bytes)) and agrees'
done

record KTAU_TRACE=0 KTAU_RECORD=1 KTAU_SLOWEST=50 regions planted
holds "the slowest calls have their index" '.threads[0] | [.slow[] | select(.region == 2)] |
	length == 50 and ([7, 1234] - map(select(.incl_ns > 119000000).index)) == []'
record KTAU_SLOWEST=0 regions nested
holds "KTAU_SLOWEST=0 keeps none" '.threads[0].slow == []'

record KTAU_TRACE= KTAU_SLOWER_THAN=100ms regions planted
holds "the flight recorder writes slow calls and what encloses them, and no other" \
	'nests and all_calls.step == 2000 and (.threads[0] | traced(1).step >= 2 and
	traced(1).outer == 1 and all(replay.calls[]; .[1] > 100000000))'

rm -r ktau.out
(ulimit -f 400 && KTAU_TRACE=1 KTAU_BUFFER=16K "$programs/regions" loop 20000 >out 2>err)
status=$? out=$(<out) err=$(<err)
read_chunks
is "past RLIMIT_FSIZE there is one warning" "$(grep -c 'cannot write' err)" 1
holds "and the program finishes, with its profile, a prefix of its trace and a count" \
	'$out == "done" and nests and all_calls.step == 20000 and
	(.threads[0].trace | length) as $kept | $kept > 0 and $kept + .lost.trace_records == 40002'

touch file
run env KTAU_TRACE=1 KTAU_DIR=file/runs "$programs/regions" loop 10
like "a directory that cannot be made is named, and the program runs on" "$status $out $err" \
	'^0 done ktau: .*file/runs'
run env KTAU_TRACE=maybe KTAU_RECORD=1 "$programs/regions" loop 10
like "so is a bad variable" "$status $out $err" '^0 done ktau: .*KTAU_TRACE'

finish
