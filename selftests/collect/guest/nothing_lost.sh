#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once

. "$(dirname "$0")/../nothing_lost.sh"

test_deaths 'conserved and ([.threads[] | count("sys_getppid")] | add) == 1020'
test_stopped_collector
test_killed_collector
test_stopped_then_killed_collector

mkdir small
mount -t tmpfs -o size=1m small small
defer umount small
for writer in 'ktau run -q' env; do
	# shellcheck disable=SC2086 # A command and its arguments.
	run env KTAU_BUFFER=128k KTAU_TRACE=kernel KTAU_DIR=small/full \
		$writer subject calls 300 flush 0 sleep 300 calls 8000
	read_recording small/full
	accounted small/full 8300
	is "with one warning" "$(grep -c 'No space left' <<<"$err")" 1
	recorded "and kernel totals" 'conserved and (.threads[0] | count("sys_getppid")) == 8300'
	rm -r small/full
done

cat /dev/zero >small/filler 2>/dev/null
run ktau run -o small/full subject
like "a disk that is full already stops ktau run early" "$status $out$err" '^1 ktau: .*No space left'
run env KTAU_TRACE=1 KTAU_DIR=small/full subject calls 5
like "but not a linked program" "$status $out $err" '^0 done ktau: .*No space left'

mount --bind small /dev/shm
defer umount /dev/shm
record shm --trace subject calls 100 threads 4
recorded "a full /dev/shm loses nothing" '.complete and .lost == {} and calls("work") == 140'

finish
