#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: 6.12

. "$(dirname "$0")/../../lib/recording.sh"

subject writes 100 touch ready await go writes 7 threads 2 fork 3 >/dev/null &
wait_for test -s ready
ktau attach -o later $! >report 2>notes &
wait_for grep -q attached notes
touch go
finished $!
like "attach ends with its target, and prints the report" "$status $(<report)" '^0 .*sys_'
read_recording later
recorded "it counts from the attach on, later threads and children too" '.complete and conserved and
	([.threads[] | count("sys_write")] | sort) == [3, 8, 10, 10]'

mkfifo pipe
exec 3<>pipe
cat <pipe >copied 3>&- &
target=$!
ktau attach -q -o asleep -e vfs_read $target 2>notes 3>&- &
wait_for grep -q "attached to $target" notes
echo one >&3
wait_for grep -q one copied
wait_for grep -q '^0 ' /proc/$target/syscall
kill -TERM $!
finished $!
read_recording asleep
recorded "it detaches from a target asleep in a probed function" '.complete and conserved and
	(.threads[0].regions[0].events | .sys_write.calls == 1 and .vfs_read.incl_ns > 0)'

run ktau attach -q -o timed -d 0.2 $target
read_recording timed
recorded "for a time, all of which the target was blocked" '.threads[0].regions[0] |
	.incl_ns >= 2e8 and .events.blocked.excl_ns > 0.99 * .incl_ns'

check "the module can go while the target sleeps" wait_for rmmod ktau
echo two >&3
exec 3>&-
finished $target
is "which wakes up unharmed" "$status $(<copied)" $'0 one\ntwo'
run ktau attach $$
like "without the module there is nothing to attach with" "$status $err" '^1 ktau: .*ktau'

"$KTAU_SOURCE/tools/vm/load"
run ktau attach -o absent $target
like "a missing process is an error, and leaves no run" "$status $(ls absent)$err" "^1 ktau: .*$target"

finish
