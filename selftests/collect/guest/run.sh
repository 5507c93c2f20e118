#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From a program to its report, through the module.

. "$(dirname "$0")/../../lib/recording.sh"

record tree -e vfs_write subject writes 100 calls 20 threads 3 fork 7 exec subject writes 5
recorded "threads, a child and an exec each have their own counts" '
	.complete and .lost == {} and
	([.threads[] | count("sys_write")] | sort) == [6, 7, 10, 10, 10, 120] and
	all(.threads[]; count("vfs_write") == count("sys_write"))'
recorded "time is conserved in each region" conserved
recorded "a region has its own system calls" '.threads[0] |
	(region("work") | .events.sys_getppid.calls == 20 and .self_events.sys_write.calls == 20 and
		.self_events.sys_getppid == null) and
	(region("inner").events | .sys_getppid.calls == 20 and .sys_write == null)'

run env KTAU_DIR=linked KTAU_EVENT=vfs_write subject calls 30 threads 2 fork 7 exec subject writes 5
like "a linked program says where its recording is" "$status $out $err" '^0 done ktau: .*linked/'
read_recording linked
recorded "and has counted vfs_write in each thread" '
	.complete and conserved and (.threads[0] | region("work").events.vfs_write.calls == 30) and
	([.threads[] | count("vfs_write")] | sort | .[1:] == [7, 10, 10, 30] and .[0] >= 5)'

record planted --slowest 20 planted
# shellcheck disable=SC2016 # These are jq's variables.
planted='def call($i): .threads[0] | region("iter").slowest[] | select(.index == $i);'
recorded "10,000 calls add up" '.complete and conserved and calls("iter") == 10000'
recorded "call 1234 had faults" "$planted"' call(1234) | .cause == "fault"'
recorded "call 4321 was blocked until the waker woke it" \
	"$planted"' call(4321) | .cause == "blocked" and .culprit == "waker"'
recorded "call 5230 was preempted by the hog" \
	"$planted"' call(5230) | .cause == "preempted" and .culprit == "hog"'
recorded "call 7000 was hit by the HI softirq" \
	"$planted"' call(7000) | .cause == "softirq" and .culprit == "HI"'
recorded "call 9999 worked in a system call" "$planted"' call(9999) | .cause == "sys_getrandom"'

finish
