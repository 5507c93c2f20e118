#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau report and ktau diff, on made-up runs with known answers.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

for scene in small planted killed plain tracer; do
	mock $scene $scene
	ktau report --json $scene >$scene.json
done

json "the outer object" small.json '[.version, .complete, .lost] == [1, true, {}] and
	[.threads[] | [.id, .host, .rank, .pid, .tid, .comm, .values]] ==
	[[0, "n0", null, 100, 100, "app", {}], [1, "n0", null, 100, 101, "worker", {}]]'
json "recursion counts once, and the root stays apart from its namesake" small.json '
	[.threads[0].regions[] | [.name, .calls, .incl_ns, .excl_ns]] ==
	[["app", 1, 1600, 215], ["solve", 2, 1305, 1205], ["iter", 1, 100, 100], ["app", 1, 80, 80]]'
json "a region's events, own events and sums" small.json '.threads[0].regions[1] |
	(.events | map_values([.calls, .incl_ns, .excl_ns])) ==
	{user: [0, 205, 205], sys_write: [1, 100, 30], vfs_write: [1, 70, 70],
	 sys_fsync: [1, 1000, 50], blocked: [1, 900, 900], runnable: [1, 50, 50]} and
	(.self_events | keys) == ["blocked", "runnable", "sys_fsync", "user"] and
	(.sums | map_values(.excl_ns)) == {schedule: 950, kernel: 150}'
json "a thread without regions has its root" small.json '.threads[1].regions |
	map([.incl_ns, (.events | map_values(.excl_ns))]) ==
	[[1380, {user: 1300, sys_write: 20, vfs_write: 60}]]'
json "the longest system calls" small.json '
	[.threads[0].longest_syscalls[] | [.name, .start_ns, .incl_ns, .cause, .culprit]] ==
	[["sys_fsync", 1000000400, 1000, "blocked", "worker"],
	 ["sys_write", 1000000300, 100, "sys_write", null]]'
json "the cost is 10 ns for a region call and 5 ns for a kernel call" small.json \
	'[.cost_ns, .threads[].cost_ns] == [4 * 10 + 8 * 5, 4 * 10 + 6 * 5, 2 * 5]'
for cpu_ns in 1200 9000 0; do
	mock queue$cpu_ns queue $cpu_ns
	ktau report --json queue$cpu_ns
done | jq -s . >queue.json
json "waits for the collector cost no more than its CPU time, if that is known" queue.json \
	'map(.cost_ns) == [1200 + 15, 3015, 3015] and all(.[].threads[]; .cost_ns == 1005)'
mock waits waits
ktau report --json waits >waits.json
json "where waits are kept, each wait and each culprit costs as a kernel call does" waits.json '
	.threads[0] | (.regions[0] | [.events[], .culprits[], .waits[] | .calls] | add) * 5 +
	([.regions[1:][].calls] | add // 0) * 10 == .cost_ns'
json "paths of regions" small.json '[.threads[0].paths[] | [.parent, .name, .incl_ns]] ==
	[[null, "app", 1600], [0, "solve", 1305], [1, "iter", 100], [1, "solve", 1005], [0, "app", 80]]'

json "planted causes and culprits" planted.json '.threads[0].regions[1] |
	[.slowest[:5][] | [.index, .cause, .culprit]] ==
	[[1234, "fault", null], [4321, "blocked", "jbd2/loop0"], [5230, "preempted", "hog"],
	 [7000, "softirq", "NET_RX"], [8000, "preempted", "another user\u0027s task"]] and
	all(.slowest[]; ([.events[].excl_ns] | add) == .incl_ns)'
json "latencies are right to a sixteenth" planted.json '.threads[0].regions[1].latency |
	.min_ns == 11000 and .max_ns == 51211000 and
	(.median_ns / 11000 - 1 | fabs) < 0.0625 and (.p99_ns / 30000 - 1 | fabs) < 0.0625'

run ktau report planted
has_lines "the slowest calls in words" "call time mostly
1234 51.2 ms 4096 faults (clear_page_erms 30.7 ms)
4321 4.91 ms fsync: blocked 4.90 ms, woken by jbd2/loop0[88]
5230 4.01 ms preempted by hog[215] for 4.00 ms
7000 3.01 ms softirq 3.00 ms, from NET_RX
8000 2.01 ms preempted by another user's task for 2.00 ms"
has_lines "the latency in words" "iter: 10000 calls, median 11.0 us, p99 29.7 us, maximum 51.2 ms"
has_lines "totals by culprit" "blocked 4.90 ms 2.7% 1 woken by jbd2/loop0[88]
preempted 4.00 ms 2.2% 1 by hog[215]"
like "it ends with losses and cost" "$out" $'Lost: nothing.\nKTAU.s own cost: an estimated 141 us[^\n]*$'

run ktau report --region 'so*' small
has_lines "a budget adds up" "user 205 ns 15.7% ##
system calls 80 ns 6.1% 2 #
functions 70 ns 5.4% 1 #
blocked 900 ns 69.0% 1 ####### 100% woken by worker[101]
runnable 50 ns 3.8% 1 100% while the CPU left idle
total 1.30 us 100.0%"
unlike "--region leaves the others out" "$out" 'iter'
is "--thread chooses" "$(ktau report --json --thread 101 small | jq -c '[.threads[].id]')" "[1]"
is "--rank chooses" "$(ktau report --json --rank 1 tracer | jq -c '[.threads[].host]')" '["n1"]'

run ktau report --tree small
has_lines "kernel paths hang under regions" "1.30 us 43.8% 200 ns 1 solve
1.00 us 33.7% 5 ns 1 solve
1.00 us 33.6% 50 ns 1 sys_fsync [k]
900 ns 30.2% 900 ns 1 blocked [k]
50 ns 1.7% 50 ns 1 runnable [k]
100 ns 3.4% 0 ns 1 iter"

json "what came after the profile belongs to the open region" killed.json '
	(.complete | not) and .lost == {slices: 4, trace_records: 6} and (.threads[0].regions[1] |
	[.calls, .incl_ns, (.events | map_values(.excl_ns))] ==
	[0, 1000, {user: 900, sys_write: 30, vfs_write: 70}])'
run ktau report killed
like "the text says why, and what was lost" "$out" 'incomplete.*killed by signal 9.*slices +4'

# The causes of the library and its wrappers, from their source.
grep -rhE '_lose\(|^\s\[LOST_|define REC_LOST_|unseen\(IO_UNSEEN' "$KTAU_SOURCE"/{libktau,python,tools/ktau} |
	sed 's/.*IO_UNSEEN "/"unseen_/' | grep -oE '"[a-z_]+"' | tr -d '"' | sort -u >causes
mock lossy lossy <causes
ktau report --json lossy >lossy.json
# shellcheck disable=SC2016 # That is a variable of jq.
json "every loss is in the JSON, once" lossy.json --rawfile causes causes '
	($causes / "\n")[:-1] as $all | ($all | length) > 25 and .lost == ($all | map({(.): 11}) | add) +
	{threads: 100, totals: 101, probes: 102, depth: 103, exits: 104, paths: 105, culprits: 106,
	 slices: 107, waits: 108, stacks: 109, latencies: 110, other: 111}'
for form in --all --tree --io --html; do
	is "and in the report $form, with its meaning" \
		"$(ktau report $form lossy | sed -nE '/Lost:/,$ s/^  ([a-z_]+) +([0-9]+)  [a-zA-Z].*/\1 \2/p')" \
		"$(jq -r '.lost | to_entries[] | "\(.key) \(.value)"' lossy.json)"
done
ktau diff --json small lossy >diff.json 2>/dev/null
json "and in a comparison" diff.json '.before.lost == {} and .after.lost.probes == 102'

json "without the module kernel time is null" plain.json \
	'.complete and [.threads[].regions[] | .events, .self_events, .sums] == [range(12) | null]'
json "a name survives in JSON" plain.json \
	'.threads[0].regions[1].name == "=a \"b\";c,\n\u001b[31m<&>\\xff\u65e5 => d"'
run ktau report plain
like "the text says that it is absent, and why" "$out" 'absent: the module is not loaded'
unlike "and shows no user time" "$out" 'user|blocked'
unlike "a name cannot command the terminal" "$out" $'\033'

json "values" tracer.json '.threads[0].values | (.queue |
	[.count, .min, .max, .sum, .mean, (.stddev * 1000 | floor)] == [3, 10, 60, 90, 30, 21602] and
	[.by_region[] | [.path, .sum]] == [["solve", 30], ["app", 60]]) and
	.sent.monotonic and .sent.sum == 2.75'
json "marks, messages, groups and throttling" tracer.json '.threads[1] |
	[.marks[] | [.text, .file, .line, .count]] == [["checkpoint", "app.c", 30, 1]] and
	[.messages[] | [.kind, .peer, .count, .bytes]] == [["receive", 0, 2, 44814831]] and
	[.regions[1:][] | [.group, .throttled, .skipped_calls]] ==
	[["solver|hot", false, 0], [null, true, 9]]'
run ktau report --regions tracer
has_lines "values are summed over threads" "queue 6 10 30 60 21.602"
has_lines "throttling is told" "throttled region calls measured calls only counted
iter 2 18"

mock ranks ranks 150
run bash -c 'ulimit -n 16 && ktau report ranks'
like "more files than descriptors" "$status $out" '^0 .*150 threads in 150 processes on 3 hosts'
for form in '' --all --tree; do
	for scene in small planted killed plain tracer ranks; do
		ktau report $form $scene
	done
done >all.txt
is "no line is wider than 80 columns" "$(LC_ALL=C.UTF-8 wc -L <all.txt)" 80

mock ktau.out/z-old small 1 1000
mock ktau.out/a-new small 3 2000
touch ktau.out/z-old/0.ktau
run ktau report
has_lines "the newest run is read and named" "Run: ktau.out/a-new (the newest of 2)"
KTAU_DIR=$scratch/ktau.out run env -C / ktau report --json
like "also from KTAU_DIR, and beside JSON" "$err" 'reading .*/a-new, the newest of 2 runs'
is "runs are merged, and one named twice counts once" \
	"$(ktau report --json ktau.out/* ktau.out/a-new/ small/0.ktau | jq -c '[.threads[].run]')" \
	'["a-new","a-new","z-old","z-old","small","small"]'

# refuses NAME STATUS REGEX ARGUMENT...
refuses()
{
	run ktau "${@:4}"
	like "$1" "$status <$out> $err" "^$2 <> ktau: .*$3"
}

mkdir empty bad
refuses "a missing directory" 1 'nowhere: No such file.*ktau run' report nowhere
refuses "an empty directory" 1 'empty holds no recording' report empty
refuses "an unknown option" 2 'ktau report --help' report --jsno small
refuses "a region that is not there" 1 "no region matches 'x'" report -r x small
refuses "a thread that is not there" 1 'no such thread' report -t 5 small
echo hello >bad/0.ktau
refuses "a foreign file" 1 'bad/0.ktau is not a KTAU recording' report bad
: >bad/0.ktau
refuses "an empty file" 1 'bad/0.ktau is cut short' report bad
sed 's/\r$//' small/0.ktau >bad/0.ktau
refuses "a file that was copied as text" 1 'copied as text' report bad
cp small/0.ktau bad && poke bad/0.ktau 8 '\x09'
refuses "a later version" 1 'version 9, and this ktau reads 1' report bad
cp small/0.ktau bad && poke bad/0.ktau 16 '\x04'
refuses "an unknown feature" 1 'features \(0x4\)' report bad
rm bad/0.ktau && mkfifo bad/0.ktau
refuses "a pipe" 1 'not a regular file' report bad

mock cut small
truncate -s -500 cut/0.ktau
ktau report --json cut >cut.json
# shellcheck disable=SC2016 # That is a variable of jq.
json "a cut file gives what it has" cut.json --slurpfile whole small.json '(.complete | not) and
	(.problems[0] | test("cut short")) and .threads[0].regions == $whole[0].threads[0].regions'

mock more small 3
run ktau diff small more
has_lines "diff ranks by region and event" "region event before after change calls
iter vfs_write 70 ns 210 ns +140 ns 1 -> 3
iter sys_write 30 ns 90 ns +60 ns 1 -> 3"
ktau diff --json more small >diff.json
json "its changes add up" diff.json '[.events[:2][].change_ns] == [-140, -60] and
	([.events[].change_ns] | add) == -200 and ([.regions[].change_ns] | add) == -200'
run ktau diff small plain
like "it does not take absent kernel time for zero" "$out" 'only regions are compared'
refuses "it needs two runs" 2 'two runs' diff small

finish
