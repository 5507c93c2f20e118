# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# redis-benchmark's 50 clients send SET and then GET over a Unix socket. Both programs are measured.

. "$KTAU_SOURCE/selftests/bench/peers.sh"

requests=20000

cat >job <<JOB
redis-server --port 0 --unixsocket socket --save '' --logfile redis.log &
until [ -S socket ]; do sleep 0.1; done
redis-benchmark -s socket -t set,get -n $requests -q >benchmark.log
status=\$?
kill \$!
wait
exit \$status
JOB

redis_cost()
{
	cost "$@" span run sh job
}

compare Redis redis_cost sys_read $((2 * requests))
