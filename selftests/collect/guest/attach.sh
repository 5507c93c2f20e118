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

# A tree of sleepers, under a parent that never stops forking.
chmod 755 .
mkdir -m 777 open
chgrp 4000 /dev/ktau
as_member=(setpriv --reuid 4001 --regid 4001 --groups 4000)
ln -s "$(command -v sleep)" a-link-with-a-long-name
sh -c '(sh -c "./a-link-with-a-long-name 600; :"; :) & touch started
	until [ -e stop ]; do sleep 600 & sleep 0.05; done; touch stopped; wait' &
tree=$!
wait_for test -e started
wait_for pgrep -f '^./a-link' >/dev/null
true &
ended=$!
wait $ended
ktau attach -q -o tree $ended $tree 2>notes &
wait_for grep -q attached notes
touch stop
wait_for test -e stopped
children=$(pgrep -d , -P $tree)
kill $!
finished $!
like "a process that has ended gets a line, and the others are measured" "$status $(<notes)" \
	"^0 ktau: .*$ended.*attached to $tree and [0-9]+ descendants"
read_recording tree
recorded "with every child, also of those forked during the attach" \
	"[$children] - [.threads[].pid] == [] and .lost == {}"
recorded "and deeper descendants, named as they were started" \
	'any(.threads[]; .regions[0].name == "a-link-with-a-long-name")'
run ktau top -n 1 -i 0.1 $ended $tree
like "top does the same" "$status $err $out" "^0 ktau: .*$ended.* a-link-with-a-l "
pkill -P $tree

cp "$(command -v sleep)" unreadable
chmod 711 unreadable
"${as_member[@]}" sh -c './unreadable 600 & sleep 600 & wait' &
tree=$!
wait_for pgrep -x -P $tree unreadable >/dev/null
wait_for pgrep -x -P $tree sleep >/dev/null
run "${as_member[@]}" ktau attach -q -o open/refused -d 0.1 $tree
like "a descendant that may not be measured is named" "$status $err" '^0 ktau: a descendant is left out'
read_recording open/refused
recorded "and counted" '.lost == {threads: 1} and (.threads | length) == 2'
run "${as_member[@]}" ktau top -n 1 -i 0.1 $tree
like "by top too" "$status $out" '^0 2 threads .*lost: threads 1'
pkill -P $tree

run timeout 200 ktau attach -q -o own -d 0.1 $$
read_recording own
recorded "ktau leaves out itself, and what waits for it" 'all(.threads[]; .comm != "ktau" and .comm != "timeout")'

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
