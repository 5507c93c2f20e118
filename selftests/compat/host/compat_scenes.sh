#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The recordings hold all that the format has, and say what their programs in ../scenes did.
#
# runs: once
# shellcheck disable=SC2016 # jq has variables of its own.

. "$(dirname "$0")/../../lib/recording.sh"

recordings=$KTAU_SOURCE/selftests/compat/recordings
format=$KTAU_SOURCE/libktau/format

recording_filters+='
	def waits($reason): [.threads[].regions[0].waits[] | select(.reason == $reason)];
	def is_in($function): any(.stack[]?; .function == $function);
'

# scene NAME: as read_recording, but with a short name for the JSON.
scene()
{
	ln -s "$recordings/$1" "$1"
	read_recording "$1"
}

# Print "1 == TYPE || 256 == TYPE || ..." for the chunks of the files, which have a header of 24 bytes.
is_present()
{
	local file

	for file; do
		od -A n -v -t u4 -w8 -j 24 "$file" | awk 'NR > skip { print $1 " == TYPE ||"; skip += $2 / 8 }'
	done | sort -u | xargs
}

# The compiler knows the numbers of the header's types, and names those that none of the files has.
missing_types()
{
	{
		echo "#define CHECK(TYPE) _Static_assert($(is_present "$@") 0, \"no recording has \" #TYPE);"
		sed -n '/^enum rec_type/,/^}/s/^\t\(REC_[A-Z_]*\).*/CHECK(\1)/p' "$format/format.h"
	} | gcc -fsyntax-only -I"$KTAU_SOURCE/include/uapi" -include "$format/format.h" -x c - 2>&1
}

missing_blobs()
{
	local type

	sed -n 's/^#define [A-Z_]*BLOB[A-Z_]*\t*"\(.*\)"/\1/p' "$format"/*.h | while read -r type; do
		grep -qaF "$type" "$@" || echo "no recording has a blob of the type $type"
	done
}

silent "every type of chunk is in some recording" missing_types "$recordings"/*/*.ktau
like "one that is not would be named" "$(missing_types "$recordings"/waits/*.ktau)" 'has REC_SUM'
silent "every type of blob is in some recording" missing_blobs "$recordings"/*/*.ktau
like "one that is not would be named" "$(missing_blobs "$recordings"/waits/*.ktau)" 'type mpi.clock'

scene waits
recorded "a mutex has its name, its waiter's stack and its waker's" 'waits("lock") | length == 1 and
	all(.object == "table_lock" and is_in("look_up") and (.waker | is_in("hold_table")))'
recorded "a pipe, a peer and a file have theirs" 'any(waits("pipe")[]; .object | startswith("pipe:")) and
	waits("network")[0].object == "127.0.0.1:7000" and any(waits("disk")[]; .object == "/data/log")'
recorded "the slow turn is a stall, and has samples" '.threads[0] | (.stalls | length) == 1 and
	any(.regions[0].samples[]; is_in("compute") and is_in("serve"))'
recorded "the wait for the mutex is shared among intervals" \
	'[.intervals[].waits[] | select(.reason == "lock")] | length >= 3'
recorded "a signal was taken" '.threads[0] | count("signal") == 1'

scene cgroup
recorded "a cgroup's threads have its quota and its memory.high" 'all(.threads[]; .cgroup == "/shop.service") and
	(.threads[0].regions[0].culprits[0] | [.event, .kind, .name]) == ["throttled", "cgroup", "/shop.service"] and
	waits("memory")[0].object == "/shop.service"'

scene compacted
recorded "a compacted recording has a sum, a renewed thread and all 200 sleeps" '.complete and
	.nr_processes == 201 and any(.threads[]; .summed.threads > 100) and any(.threads[]; .continues) and
	([.threads[] | count("sys_clock_nanosleep")] | add) == 200'

scene collector-killed
recorded "a sleep goes on to the last interval of a killed collector" '(.complete | not) and
	(.intervals[-1] | .events.blocked.excl_ns == .end_ns - .start_ns)'

for name in family family-alone; do
	scene $name
	recorded "$name: children that quit, are killed or exec have their regions and their parent's texts" '
		.complete and (.notes | length) == 1 and [calls("step \(range(6))")] == [2, 2, 2, 2, 1, 1] and
		all(.threads[] | select(.comm == "family"); .metadata["deck 5"] | length == 999)'
done
read_recording family
recorded "a static program ran unwrapped" '.unwrapped_programs == [{program: "static", reason: "static", count: 1}]'

scene fibers-trace
recorded "each fiber's calls are under its own callers" '.threads[0].paths | . as $paths |
	map(select(.name == "request") | [$paths[.parent].name, .calls]) == [["serve", 4]]'

scene openmp-trace
recorded "a loop of OpenMP is unbalanced" 'calls("omp parallel solve (openmp.c:9)") == 8 and
	any(.findings[]; .kind == "imbalance" and .object == "thread 1")'

scene python
recorded "Python's functions are regions, and its lock is the GIL" 'calls("app.work:12") == 1 and
	any(waits("condition")[]; is_in("queue.Queue.get")) and all(waits("lock")[]; .object == "GIL")'

scene files
recorded "two files had one path" '[.io.files[] | [.name, .write.bytes]] | sort ==
	[["state", 10], ["state (file 1 of 2)", 3]]'

scene mpi-unwrapped
recorded "an MPI ran unwrapped" '.unwrapped_mpi[0].reason == "no_back_end"'
finish
