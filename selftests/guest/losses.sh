#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: kretprobe
#
# What the module loses reaches the report, whoever writes the recording.

. "$(dirname "$0")/../lib/daemon.sh"

parameters=/sys/module/ktau/parameters
echo 2 >$parameters/kretprobe_pool

# starved NAME COMMAND...: twelve threads wait at a barrier, in a function that has two probes.
starved()
{
	run env KTAU_DIR="$1" KTAU_EVENT=do_futex "${@:2}" subject threads 12
	read_recording "$1"
	recorded "$1: each call that found the pool empty is counted" '.lost.probes >= 9 and
		([.threads[] | count("sys_futex") - count("do_futex")] | add) as $missed |
		$missed >= 9 and $missed <= .lost.probes'
	like "and the text says so" "$(ktau report "$1" 2>&1)" \
		"probes +$(jq .lost.probes "$recording") .*kretprobe_pool"
}

starved collector ktau run -q
starved alone
start_daemon
starved daemon
ktau ctl stop

echo 3 >$parameters/drop_exits
record exits -e vfs_write -- subject writes 10
recorded "so is an exit that was not seen" '.lost.exits == 3'

finish
