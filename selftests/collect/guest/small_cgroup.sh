#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# Tracing many threads does not get a program killed in a small memory cgroup.

. "$(dirname "$0")/../../lib/recording.sh"

cgroups=/sys/fs/cgroup
[ -e $cgroups/cgroup.controllers ] || mount -t cgroup2 none $cgroups
echo +memory >$cgroups/cgroup.subtree_control
mkdir -p $cgroups/small/inner
defer rmdir $cgroups/small/inner $cgroups/small

# limited LIMIT ARGUMENT...: ktau run, in a cgroup whose parent has that limit.
limited()
{
	echo "$1" >$cgroups/small/memory.max
	# shellcheck disable=SC2016 # The inner shell expands them.
	run sh -c 'echo $$ >$0/cgroup.procs && exec "$@"' $cgroups/small/inner ktau run -q "${@:2}"
}

limited 128M -o idle -t kernel --io crowd 200 1
read_recording idle
is "200 traced threads run in 128 MB" "$status" 0
recorded "and are recorded" '.complete and .lost == {} and calls("work") == 200'

# These would fill 40 MB of rings. The collector stays outside, since here its file takes memory too.
echo 32M >$cgroups/small/memory.max
# shellcheck disable=SC2016 # The inner shell expands it.
record busy -t 1 sh -c 'echo $$ >$0/cgroup.procs && exec crowd 40 33000' $cgroups/small/inner
is "busy threads run in less memory than their rings would take" "$status" 0
recorded "with whole profiles" '.complete and calls("work") == 1320000'

limited 32M -o capped -t 1 crowd 40 2500
read_recording capped
recorded "a ring that was kept small loses only what it counts" \
	"$((2 * $(timeline-count capped work))) + (.lost.trace_records // 0) | . >= 199900 and . <= 200100"

finish
