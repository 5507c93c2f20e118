# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # record.sh sets the variables.
#
# Programs with nothing wrong.

case_healthy_gzip()
{
	record gzip -9kf numbers
	expect raises_no_alarm
}

case_healthy_pool()
{
	record "$slowdown" pool 30
	expect raises_no_alarm
}

case_healthy_pipeline()
{
	needs cat xz cksum
	record sh -c 'cat numbers | xz -1 | cksum'
	expect raises_no_alarm
}

case_healthy_query()
{
	record sqlite3 :memory: 'SELECT count(DISTINCT value % 977) FROM generate_series(1, 100000)'
	expect raises_no_alarm
}

case_healthy_idle_server()
{
	start_redis
	attached sleep 3
	stop_background
	expect raises_no_alarm
	expect says 'idle for 9[0-9]%'
}

case_healthy_idle_server_from_its_start()
{
	needs redis-server
	record timeout --preserve-status 3 redis-server "${redis_options[@]}"
	expect raises_no_alarm
}
