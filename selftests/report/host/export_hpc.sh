#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The exports for TAU and OTF2, on made-up runs with known answers.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

# records TRACE EDF: a line for each: microseconds since the first, node, thread, parameter, name.
records()
{
	perl -e 'open E, $ARGV[1]; /^(\d+) \S+ -?\d+ (".*") \w+$/ and $name{$1} = $2 while <E>;
		 open T, $ARGV[0]; $/ = \24;
		 while (<T>) {
			 ($id, $node, $thread, $par, $time) = unpack "l S S q Q";
			 $first //= $time;
			 $par = sprintf "%#x", $par if $name{$id} =~ /MESSAGE/;
			 print $time - $first, " $node $thread $par ", $name{$id} // "undefined", "\n";
		 }' "$@"
}

# well_formed TRACE EDF: each thread is framed, its timers nest, and time never falls.
well_formed()
{
	[ $(($(stat -c %s "$1") % 24)) -eq 0 ] &&
		[ "$(head -n 1 "$2")" = "$(($(wc -l <"$2") - 2)) dynamic_trace_events" ] &&
		records "$@" | awk '
		{ t = $2 " " $3; name = $0; sub(/^[^"]*/, "", name) }
		$1 < time || /undefined$/ || (!(t in last) && $4 name != "3\"EV_INIT\"") { bad = 1 }
		/ "$/ && $4 == 1 { stack[t, ++depth[t]] = name }
		/ "$/ && $4 == -1 && stack[t, depth[t]--] != name { bad = 1 }
		{ time = $1; before[t] = last[t]; last[t] = name }
		END {
			for (t in last)
				bad = bad || depth[t] || before[t] last[t] != "\"FLUSH_CLOSE\"\"WALL_CLOCK\""
			exit bad || !NR
		}'
}

for scene in small killed plain tracer; do
	mock $scene $scene
done
mock cut small 3000
truncate -s 100007 cut/0.ktau
mock long long 7 20000

run ktau export -f tau-trace -o t tracer
like "the export says what the format cannot hold" "$err" '2 values are cut to whole numbers'
is "a file for each thread and node" "$(echo t/*)" \
	"t/events.0.edf t/events.1.edf t/tautrace.0.0.0.trc t/tautrace.1.0.0.trc"
is "timers, values and messages" "$(records t/tautrace.0.0.0.trc t/events.0.edf | grep -v KTAU_)" \
'0 0 0 3 "EV_INIT"
0 0 0 1700000000 "WALL_CLOCK"
0 0 0 1 "app [program] "
0 0 0 1 "Mark: checkpoint"
0 0 0 1 "solve "
0 0 0 10 "queue"
1 0 0 20 "queue"
2 0 0 1 "iter "
12 0 0 0x12000001340400 "MESSAGE_SEND"
14 0 0 0x1202ab0134cdef "MESSAGE_SEND"
16 0 0 -1 "iter "
16 0 0 -1 "solve "
16 0 0 60 "queue"
17 0 0 2 "sent"
18 0 0 134217728 "Bytes put"
20 0 0 -1 "app [program] "
20 0 0 0 "FLUSH_CLOSE"
20 0 0 1700000000 "WALL_CLOCK"'
out=$(records t/tautrace.0.0.0.trc t/events.0.edf)
has_lines "each timer record is followed by all series" '16 0 0 -1 "iter "
16 0 0 7 "KTAU_vfs_write"
16 0 0 0 "KTAU_INCL_schedule"
16 0 0 1 "KTAU_NUM_sys_write"'
like "series are monotonic, and timers have their group" "$(<t/events.0.edf)" \
	' TAUEVENT 1 "KTAU_vfs_write" TriggerValue.* solver 0 "solve " EntryExit'

for run in small killed plain tracer cut long; do
	ktau export -f tau-trace --merge -o $run.tau $run 2>/dev/null
	check "the merged trace is well-formed: $run" well_formed $run.tau/tau.{trc,edf}
done
ktau export -f tau-trace -o apart long
is "merging keeps each thread's records" \
	"$(records long.tau/tau.{trc,edf} | sort -s -n -k 2,2 | cksum)" \
	"$(for n in {0..6}; do records apart/{"tautrace.$n.0.0.trc","events.$n.edf"}; done | cksum)"
out=$(cut -d ' ' -f 2- plain.tau/tau.edf)
has_lines "a name is escaped" 'TAU_USER 0 "=a \x22b\x22;c,\x0a\x1b[31m<&>\xff日 =\x3e d " EntryExit'
is "a region and the program of its name stay apart" "$(grep -c '"app' small.tau/tau.edf)" 2
run ktau export -f tau-trace -o apart tracer
is "an earlier export moves aside, whole" \
	"$(echo apart/*.trc | wc -w) $(echo apart/earlier-traces.1/*.trc | wc -w) ${err##*ktau: }" \
	'2 7 moving the earlier traces to apart/earlier-traces.1'

ktau export -f tau-profile --callpath 2 -o p tracer
is "a directory for each metric" "$(cd p && LC_ALL=C && echo *)" \
	"MULTI__KTAU_INCL_schedule MULTI__KTAU_NUM_sys_write MULTI__KTAU_vfs_write MULTI__TIME"
is "a profile" "$(sed 's/ <metadata>.*<\/metadata>$//; s/ $/./' p/MULTI__TIME/profile.1.0.0)" \
'5 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls #
"app [program]" 1 1 2 28 0 GROUP="TAU_DEFAULT".
"solve" 1 1 2 26 0 GROUP="solver|hot".
"iter [THROTTLED]" 1 0 24 24 0 GROUP="TAU_USER|TAU_DISABLE".
"app [program] => solve" 1 1 2 26 0 GROUP="TAU_CALLPATH|solver|hot".
"solve => iter [THROTTLED]" 1 0 24 24 0 GROUP="TAU_CALLPATH|TAU_USER|TAU_DISABLE".
0 aggregates
4 userevents
# eventname numevents max min mean sumsqr
"queue" 3 60 10 30 4100
"queue : solve" 2 20 10 15 500
"queue : app [program]" 1 60 60 60 3600
"sent" 1 2.75 2.75 2.75 7.5625'
is "kernel metrics, in microseconds and calls" \
	"$(grep -h '^"solve"' p/MULTI__KTAU_{vfs_write,NUM_sys_write}/profile.0.0.0 | cut -d ' ' -f 4,5)" \
	$'0 7\n0 1'

if [ -n "${KTAU_SHARED:-}" ]; then
	samples=$KTAU_SHARED/data/tau
	is "the reserved events are defined as TAU does" \
		"$(grep -E '^600' t/events.0.edf | grep -cxFf "$samples/messages/events.0.edf")" 5
	like "a message is packed as TAU does" \
		"$(records "$samples"/messages/{tautrace.1.0.0.trc,events.1.edf})" \
		"$(records t/tautrace.1.0.0.trc t/events.1.edf | grep -om 1 '0x[0-9a-f]*') \"MESSAGE_SEND"
	shape='s/<metadata>.*//; s/"[^"]*"/""/g; s/[0-9][0-9.E+-]*/N/g'
	is "a profile has the shape of TAU's" "$(sed "$shape" p/MULTI__TIME/profile.0.0.0 | uniq)" \
		"$(sed "$shape; s/-N/N/g" "$samples/events/profile.0.0.0" | uniq)"
fi

for format in tau-trace 'tau-trace --merge' otf2; do
	[ "$format" != otf2 ] || has_otf2 "a write that fails: otf2" || continue
	rm -rf full
	run bash -c "trap '' XFSZ; ulimit -f 1; ktau export -f $format -o full long"
	like "a write that fails is an error: $format" "$status $err" '^1 .*cannot write full'
	silent "and leaves nothing" ls -A full
done
run ktau export -f tau-profile small
like "several files need a directory" "$status $err" '^2 .*name a directory with -o'

has_otf2 "the export to OTF2" || finish
for run in small killed plain tracer cut; do
	ktau export -f otf2 -o $run.otf $run 2>/dev/null
	run otf2-print -Werror -A $run.otf/traces.otf2
	is "otf2-print has no complaint: $run" "$status$err" 0
done
out=$(otf2-print -L 0 tracer.otf/traces.otf2 | sed 's/ <[0-9]*>//g')
has_lines "OTF2 has regions, messages and metrics, to the nanosecond" \
'ENTER 0 1000002000 Region: "iter"
MPI_SEND 0 1000012000 Receiver: 1 ("app[100]"), Communicator: "5", Tag: 4660, Length: 1024
MPI_SEND 0 1000014000 Receiver: 1 ("app[100]"), Communicator: "5", Tag: 4660, Length: 44813807
LEAVE 0 1000016000 Region: "iter"
METRIC 0 1000016000 Metric: 0, 1 Value: ("vfs_write"; UINT64; 7000)'
like "and marks, values and one-sided transfers" "$out" 'checkpoint.*"sent"; DOUBLE; 2.75.*Bytes: 134217728'
ktau export -f otf2 -o named.otf2 small
is "and kernel slices" "$(otf2-print named.otf2 | grep -c ^ENTER)" 14
run ktau export -f otf2 -o named.otf2 small
like "an archive is not overwritten" "$status $err" '^1 .*named exists'

finish
