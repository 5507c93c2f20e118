#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's examples of watching Redis. Those that need systemd are in cluster/service.sh.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

cgroup=/sys/fs/cgroup/system.slice/redis-server.service

mkdir -p $cgroup
redis-server --port 0 --unixsocket "$scratch/socket" --save '' >redis.log &
redis=$!
echo $redis >$cgroup/cgroup.procs
check "Redis starts" wait_for redis-cli -s socket ping
redis-cli -s socket -r -1 -i 0.2 incr count &>/dev/null &
client=$!

follow service.md
like "the report, the stretch, the comparison and the live view are of Redis" "$shown" \
	"redis-server: the whole program.* of the run's .*By: +rate.* $redis redis-server "
check "and so is the web page" grep -q 'What the kernel did to redis-server' report.html

ktau attach -q $redis 2>attach.log &
collector=$!
wait_for grep -q 'attached to' attach.log
follow reference/live.md
like "the dump shows where it is" "$shown" "redis-server: pid $redis, thread $redis, measured for"

kill $collector $client $redis
wait
rmdir $cgroup ${cgroup%/*}
followed_all
finish
