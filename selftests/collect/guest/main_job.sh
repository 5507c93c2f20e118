#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a new user does first on any kernel: load the module as it comes, ask the doctor, and count
# the calls of a real program.

. "$(dirname "$0")/../../lib/recording.sh"

job=(dd if=/dev/zero of=/dev/null count=500 status=none)
exact='.complete and conserved and (.threads | length == 1) and
	(.threads[0] | count("vfs_write") == 500 and count("sys_write") == 500)'

record one -e vfs_write -- "${job[@]}"
recorded "dd makes 500 calls of vfs_write and of sys_write" "$exact and .lost == {}"

if [ "$KTAU_ENGINE" = ftrace ]; then
	record all -e '*' -- "${job[@]}"
	recorded "and as many with every function selected" "$exact"
else
	run ktau run -o all -e '*' -- "${job[@]}"
	like "every function is more than kretprobes take, and the limit is named" "$status $err" '^1 .*past 1000 functions'
fi

if [ "$(uname -m)" != x86_64 ]; then
	expected='kretprobe, .*x86-64 only'
elif [[ $(uname -r) == 5.10.* ]]; then
	expected='kretprobe, .*Linux 5.18'
elif [[ $(uname -r) == *-ktau-mainline ]]; then
	expected='kretprobe, .*live patching'
else
	expected='ftrace'
fi
wait_for rmmod ktau 2>/dev/null
insmod "$KTAU_MODULES/ktau.ko"
run ktau doctor
like "the doctor names the default engine, and why it is that one" "$status $out" "^0 .*ok +engine +$expected"

if [ "$expected" = ftrace ]; then
	wait_for rmmod ktau 2>/dev/null
	insmod "$KTAU_MODULES/ktau.ko" engine=kretprobe
	run ktau doctor
	like "the slower engine is a warning where it is not needed" "$out" 'warn +engine'
fi

finish
