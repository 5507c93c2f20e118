#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# ktaud with the module.

. "$(dirname "$0")/../daemon.sh"

start_daemon --cap 1G
run env KTAU_RUN=killed KTAU_EVENT=vfs_write KTAU_TRACE=kernel \
	subject calls 50 threads 1 fork 7 writes 3 raise 9 2>/dev/null
read_recording ktau.out/killed
recorded "kernel totals outlast SIGKILL" '(.complete | not) and conserved and .lost == {} and
	([.threads[] | count("vfs_write")] | sort) == [7, 10, 53]'
run env KTAU_RUN=plain KTAU_RECORD=1 subject exec dd if=/dev/zero of=/dev/null count=9 status=none
read_recording ktau.out/plain
recorded "a descendant without libktau is collected" '.complete and
	[.threads[] | select(.comm == "dd") | count("sys_write")] == [9]'
status_is "both have ended" '[.recordings[].running] == [false, false]'

chgrp 4000 /dev/ktau
chmod 777 . daemon daemon/*
run setpriv --reuid 4001 --regid 4001 --groups 4000 env KTAU_DIR=other KTAU_RECORD=1 subject calls 2
read_recording other
recorded "another user's program records" '.complete and calls("work") == 2'
status_is "but not through this daemon" '(.recordings | length) == 2'
check "ended recordings hold nothing in the kernel" wait_for rmmod ktau
ktau ctl stop

finish
