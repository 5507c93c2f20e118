# SPDX-License-Identifier: GPL-2.0
#
# A model of a recording, from the array of chunks that chunks-plain prints.

def total(f): reduce f as $n (0; . + $n);
def latest(kind): map(select(.chunk == kind)) | group_by(.id) | map(max_by(.serial));
def counts(rows; key; value): reduce rows as $r ({}; .[$r | key] += ($r | value));

# Give a process the names in its $chunks. Regions and quantities that it lacks are null.
def with_names($chunks):
	([$chunks[] | .first as $first | .names[] | .i += $first] | unique_by(.i)) as $names
	| def of_kind($kind): $names[] | select(.kind == $kind);
	def by_number(rows): reduce rows as $r ([]; .[$r.number - 1] = $r);
	.regions = by_number(of_kind(0) | {number, name: .text})
	| .quantities = by_number(of_kind(1) | {number, name: .text, flags: .value})
	| .details = [of_kind(2) | {region: .number, group: .text, file: .second, line: .value}]
	| .metadata = [of_kind(3) | {key: .text, text: .second}]
	| .ancestor = $chunks[0].ancestor | .inherits = $chunks[0].inherits;

# Each thread's profile, oldest first, with its process, names and trace records.
def model:
	(map(select(.chunk == "names")) | group_by(.id) | INDEX(.[0].id)) as $names
	| (latest("process") | map(with_names($names[.id] // [])) | INDEX(.id)) as $processes
	| (map(select(.chunk == "trace")) | group_by(.id) | INDEX(.[0].id)) as $traces
	| {
		threads: (latest("profile") | sort_by(.start_ns) | map(
			.process = $processes[.process]
			| .names = ["", .process.regions[].name]
			| .chunks = ($traces[.id] // [] | sort_by(.first))
			| .trace = [.chunks[].records[]])),
		processes: ([$processes[]] | sort_by(.serial)),
		blobs: map(select(.chunk == "blob")),
		cells: [first(.[] | select(.chunk == "watch")).names[].name],
		lost: counts(latest("profile")[].lost[], (map(select(.chunk == "lost"))
			| INDEX(.id)[].lost[]); .cause; .count)
	};

# Of a thread.

def node_path($i): if $i == 0 then "" else
	.nodes[$i] as $n | node_path($n.parent) + "/" + .names[$n.region] end;
def by_path: . as $t | counts(.nodes[1:][]; .i as $i | $t | node_path($i); .calls);
def calls: .names as $names | counts(.nodes[1:][]; $names[.region]; .calls);
def of_type($type): [.trace[] | select(.[0] == $type)];
def traced($type): .names as $names | counts(of_type($type)[]; $names[.[2]]; 1);
def story: .names as $names
	| [.trace[] | select(.[0] < 3) | ["+", "-", "!"][.[0]] + $names[.[2]]] | join(" ");

# Go through the trace: the stack, the calls that ended, each region's own time, and any fault.
def replay:
	reduce (.trace[] | select(.[0] != 3)) as [$type, $time, $arg] (
		{stack: [], last: 0, self: {}, calls: []};
		if $time < .last then .fault = "a stamp falls" else . end
		| if .stack != [] then .self[.stack[-1][0] | tostring] += $time - .last else . end
		| .last = $time
		| if .gap and $type != 5 then .fault = "a record in a gap"
		elif $type == 0 then .stack += [[$arg, $time]]
		elif $type < 3 then
			if .stack[-1][0] != $arg then .fault = "not nested"
			else .calls[.calls | length] = [$arg, $time - .stack[-1][1]] | .stack |= .[:-1] end
		elif $type == 4 then .stack = [] | .gap = true
		elif $type == 5 then .gap = false
		else . end);

def trace_fault: .chunks as $c
	| if any(range(1; $c | length); $c[.].first != $c[. - 1].first + $c[. - 1].units)
	then "chunks do not join" else replay.fault // empty end;

# What the trace and the profile each say of every region must be the same, to the nanosecond.
def disagreement: . as $t | replay as $r | .spans[] | .region as $id
	| ([$r.calls[] | select(.[0] == $id)[1]] | sort) as $times
	| [$t.nodes[] | select(.region == $id)] as $nodes
	| ([$t.slow[] | select(.region == $id).incl_ns] | sort) as $slow
	| if total($nodes[].calls) != ($times | length) then "calls"
	elif $r.stack == [] and total($nodes[].self_ns) != $r.self[$id | tostring] then "own time"
	elif [.min_ns, .max_ns] != [$times[0], $times[-1]] then "extremes"
	elif $slow != $times[-10:] then "slowest calls"
	else [$t.buckets[] | select(.region == $id)] | sort_by(.from_ns)
		| [.[] as $b | range($b.count) | $b] as $held
		| select(($held | length) != ($times | length) or any(range($held | length);
			$times[.] < $held[.].from_ns or $times[.] >= $held[.].from_ns + $held[.].width_ns
			or $held[.].width_ns > ([1, $held[.].from_ns / 16] | max)))
		| "histogram" end
	| "\(.) of \($t.names[$id])";

# Of the model.

def all_calls: counts(.threads[] | calls | to_entries[]; .key; .value);
def none_of(faults): [faults] | . == [] or error(join(", "));
def nests: none_of(.threads[] | trace_fault);
def agrees: none_of(.threads[] | trace_fault, disagreement);
def states: [.processes[].state] | sort;

# With kernel data.

# Of the model: the calls of event $name in @rows, by owner.
def event_calls(rows; $name): (.cells | index($name)) as $cell
	| counts(rows | select(.cell == $cell); .owner | tostring; .calls);

# Of the model: a thread's calls of event $name, by the region that was innermost.
def by_region($thread; $name): .threads[$thread] as $t
	| counts(event_calls($t.rows[]; $name) | to_entries[];
		$t.names[$t.nodes[.key | tonumber].region]; .value);

# No node and no slow call holds more of the events' time than its own, which leaves user >= 0.
def fits: (.cells | length) as $events
	| def spent(rows): counts(rows | select(.cell < 7 or (.cell >= 10 and .cell < $events));
		.owner | tostring; .excl_ns);
	all(.threads[]; spent(.rows[]) as $nodes | spent(.slow_rows[]) as $slow
		| all(.nodes[]; .self_ns >= ($nodes[.i | tostring] // 0))
		and all(.slow[]; .incl_ns >= ($slow[.i | tostring] // 0)));
