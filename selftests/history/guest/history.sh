#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: ftrace

. "$(dirname "$0")/../../lib/recording.sh"

# A gain that spans intervals is shared out row by row, so within one interval the waits and "blocked"
# may differ by a nanosecond for each row.
# shellcheck disable=SC2016 # These are jq's variables.
recording_filters+='
	def by(key; value): reduce .[] as $row ({}; .[$row | key | tostring] += ($row | value)) |
		with_entries(select(.value != 0));
	def figures: [
		([.[].events | to_entries[]] | by(.key; .value.excl_ns), by(.key; .value.calls)),
		([.[].culprits[]] | by([.event, .name, .id]; .excl_ns)),
		([.[].waits[]] | by([.site, .call, .waker.name, .waker.id]; .excl_ns))];
	def adds_up: (.intervals | figures) == ([.threads[].regions[0]] | figures) and
		([.intervals[1:][].start_ns] == [.intervals[:-1][].end_ns]) and
		all(.intervals[]; ([.waits[].excl_ns] | add // 0) - (.events.blocked.excl_ns // 0) | fabs < 100);
	def all_calls($event): [.threads[] | count($event)] | add;
'

record nap --interval 100ms -- sleep 1.5
recorded "intervals add up to the run" '.complete and adds_up'
recorded "a sleep fills each interval that it spans, with the waker that ended it" '
	[.intervals[] | select(.events.blocked.excl_ns == .end_ns - .start_ns) | .waits[]] |
	length >= 3 and all(.reason == "sleep" and .waker.kind == "vector")'

record family --interval 20ms -e 'vfs_*' -- sh -c 'subject threads 3 fork 5 sleep 100 calls 500 | cat; sleep 0.1'
recorded "also with threads, children, regions and kernel functions" '.complete and adds_up and (.intervals | length) > 3'

# The collector is stopped while the children come and go, and then finds them all at once.
# shellcheck disable=SC2016 # That shell expands it.
record burst --keep 256K -- bash -c 'kill -STOP $PPID
	for ((n = 0; n < 100; n++)); do (:); done; kill -CONT $PPID'
recorded "more threads than fit may end within one round" \
	'.complete and .nr_processes == 101 and .lost.unwritten_profiles == null'

# A server whose children come and go. It counts them itself.
mkfifo tell
bash -c 'read -r <tell; for ((n = 0; n < 150; n++)); do (:); done; touch forked; read -r <tell
	while [ ! -e stop ]; do read -rt 0.02 <>tell; done' &
server=$!
ktau attach -q -o kept --keep 256K --interval 10ms $server 2>notes &
watcher=$!
wait_for grep -q attached notes
echo >tell
largest=0
until [ -e forked ]; do
	size=$(cat kept/*/*.ktau kept/*/.*.ktau 2>/dev/null | wc -c)
	largest=$((size > largest ? size : largest))
	sleep 0.2
done
echo >tell
check "a recording is reported on while it is written" wait_for has_recorded kept '.nr_processes == 152'
read_recording kept
recorded "which it says" '(.problems | length) == 1 and (.problems[0] | endswith("is still being written"))'
check "a living thread gets new tables" wait_for has_recorded kept 'any(.threads[]; .continues)'
before_ms=$(date +%s%3N)
wait_for has_recorded kept ".intervals[-1].unix_ms > $before_ms"
kill -KILL $watcher
finished $watcher
touch stop
check "it never outgrew its size" test $largest -gt 0 -a $largest -le $((256 << 10))
read_recording kept
recorded "a collector that is killed leaves its intervals" ".intervals[-1].unix_ms >= $before_ms"
recorded "which add up" adds_up
recorded "processes that ended are summed by program, and totals stay exact" '.nr_processes == 152 and
	any(.threads[]; .summed.processes > 50) and all_calls("sys_clone") == 151 and conserved'
like "the report names the sum" "$(ktau report --processes kept 2>&1)" '[0-9]+ ended runs of bash'

# What has reached the device at some instant is what a loss of power would leave.
modprobe -a loop ext4
truncate -s 16M disk.img
mkfs.ext4 -q disk.img
mkdir disk after
mount -o loop,commit=600 disk.img disk
sleep 600 &
ktau attach -q -o disk/run --interval 200ms $! 2>notes &
watcher=$!
wait_for has_recorded disk/run '(.intervals | length) >= 10'
kill -STOP $watcher
read_recording disk/run
written=$(jq '.intervals | length' "$recording")
cp --sparse=always disk.img cut.img
kill -KILL $watcher
finished $watcher
mount -o loop cut.img after
read_recording after/run
recorded "after a loss of power, all but the last interval is there" "adds_up and (.intervals | length) >= $written - 1"
umount after
wait_for umount disk

for bad in '--keep 1K' '--keep lots' '--interval 1ms' '--interval soon'; do
	# shellcheck disable=SC2086 # It is an option and its value.
	run ktau run $bad -- true
	like "$bad is refused" "$status $err" "^2 ktau: ${bad% *}: '${bad#* }' is "
done
finish
