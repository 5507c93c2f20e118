# SPDX-License-Identifier: GPL-2.0
#
# List where a look of chart_probe.js differs from $report[0].intervals, which should reach from $from
# to $to milliseconds after the model's start.

def sum(f): reduce f as $n (0; . + $n);
def differs($what; $expected): select(. != $expected) | {what: $what, got: ., expected: $expected};

# As the page writes them. The models' names need no other escapes.
def shown: gsub("\t"; "\\x09") | gsub("\n"; "\\x0a");
def who: if .kind == "task" then "\(.name | shown)[\(.id)]" elif .kind == "irq" then "\(.name) (irq \(.id))"
	 elif .kind == "idle" then "the CPU left idle"
	 elif .kind == "softirq" and .event != "softirq" then "\(.name) (softirq)" else .name end;
def state: if . == "entry" then "user" elif startswith("sys_") then "syscall" else . end;

# Each row is checked against those of $all for which is_of([row, one]) holds.
def table($what; $all; is_of):
	(sum(.[].ns | tonumber) | differs("sum of \($what)"; $all | sum(.[].excl_ns))),
	(.[] | select(.cells[-1] != "the rest") | . as $row | [$all[] | select([$row.cells, .] | is_of)] |
	 [sum(.[].excl_ns), sum(.[].calls)] | differs($row.cells; [$row.ns, $row.cells[3] | tonumber]));

$report[0].intervals as $intervals |
(.command | test(" --all ")) as $with_idle |
[$intervals[].waits[] | select($with_idle or (.idle | not))] as $waits |
[$intervals[].culprits[] | select($with_idle or .event != "blocked")] as $culprits |
[($intervals[].events | to_entries[] | select(.key != "blocked") | {state: (.key | state), ns: .value.excl_ns}),
 ($waits[] | {state: (if .idle then "idle" else "blocked" end), ns: .excl_ns})] as $times |
def is_wait: .[0][4:7] == (.[1] | [.reason + if .idle then " (idle)" else "" end, (.object // "" | shown), .call]);

[
	([$intervals[0].start_ns, $from], [$intervals[-1].end_ns, $to] | [.[0] / 1e6 - 1e6, .[1]] |
	 select(.[0] - .[1] | fabs > 20) | {what: "an end", got: .[0], expected: .[1]}),
	([.states[] | {key: .cells[3], value: (.ns | tonumber)}] | from_entries | differs("states";
		$times | (group_by(.state) | map({key: .[0].state, value: sum(.[].ns)} | select(.value > 0)) | from_entries) +
		{total: sum(.[].ns)})),
	(.waits | table("waits"; $waits; is_wait)),
	(.culprits | table("culprits"; $culprits; (.[1] | who) as $who | .[0][4] == .[1].event and (.[0][5] | endswith($who)))),
	(.waits[] | select(.cells[-1] != "the rest") | . as $row |
	 (sum(.wakers[][1]) | differs("sum of wakers"; $row.ns | tonumber)),
	 (.wakers[] | (.[0] | sub(" \\([0-9.]+%\\)$"; "")) as $name | select($name != "the rest") | .[1] |
	  differs($name; sum($waits[] | select(([$row.cells, .] | is_wait) and (.waker | who) == $name).excl_ns))))
]
