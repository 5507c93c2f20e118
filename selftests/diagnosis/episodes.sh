# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # Quoted for another shell; record.sh sets the variables.
#
# The cases of record.sh that have episodes.

now_ms()
{
	echo $((${EPOCHREALTIME/./} / 1000))
}

# planted KIND OBJECT TEXT COMMAND...: an episode must be where COMMAND runs.
planted()
{
	local from_ms

	from_ms=$(now_ms)
	"${@:4}"
	expect has_episode "$1" "$2" "$3" "$from_ms" "$(now_ms)"
}

hog_the_cpu()
{
	timeout 2 taskset 1 nice -n -20 "${user[@]}" ./hog 'BEGIN { for (;;); }' || true
}

limit_the_cpu()
{
	echo 1000 200000 >"$cgroup/cpu.max"
	sleep 2
	echo max >"$cgroup/cpu.max"
}

save()
{
	redis bgsave >/dev/null
	eventually grep -q 'Background saving terminated' background.log
}

# Redis under load is watched by its cgroup, and has three short troubles. A delay on the link sets
# the rate of requests, as an emulator takes far too long at the full rate.
case_redis_episodes()
{
	local collector clients

	needs tc timeout taskset nice awk
	cp "$(command -v awk)" hog
	start_redis
	taskset -p 1 "$background_pid" >/dev/null
	echo "$background_pid" >"$cgroup/cgroup.procs"
	redis debug populate 1500 key 60000 >/dev/null
	tc qdisc add dev lo root netem delay 5ms
	redis-benchmark -p 6399 -c 6 -t set -r 10000 -n 100000000 -q >/dev/null &
	clients=$!
	"${user[@]}" ktau attach -q -d 60s --cgroup "$cgroup" -o "runs/$name/with" >/dev/null &
	collector=$!

	sleep 12.5
	planted neighbour '^hog$' 'behind hog' hog_the_cpu
	sleep 13.2
	planted cpu-quota '^/limited$' 'quota of /limited' limit_the_cpu
	sleep 13.1
	planted syscalls '^sys_clone$' 'forked redis-server.*held up the event loop.*Copy-on-write' save
	expect has_episodes 3

	wait $collector
	kill $clients
	wait $clients || true
	tc qdisc del dev lo root
	stop_background
	rm "$disk/dump.rdb"
}

hold_the_disk()
{
	echo "$(</sys/block/nullb0/dev) wbps=1024" >"$cgroup/io.max"
	sleep 0.25
	echo "$(</sys/block/nullb0/dev) wbps=max" >"$cgroup/io.max"
}

one_slow_sync()
{
	sleep 5.2
	planted disk 'appendonly.*aof$' 'held up the event loop of redis-server.* for 2.. ms' hold_the_disk
	expect has_episodes 1
	sleep 5
}

# The loop waits for the disk for most of each second, so only the length of one turn stands out.
case_stall_episode()
{
	local client

	start_redis --appendonly yes --appendfsync always
	echo "$background_pid" >"$cgroup/cgroup.procs"
	redis-cli -p 6399 -r -1 -i 0.001 incr count >/dev/null &
	client=$!
	attached one_slow_sync
	kill $client
	wait $client || true
	stop_background
	rm -r "$disk/appendonlydir"
}
