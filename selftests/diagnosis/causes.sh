# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034,SC2154 # Quoted for other shells; record.sh shares the variables.
#
# A planted cause for every kind of finding.

case_quota()
{
	within=$cgroup without gzip -kf numbers
	echo '2000 10000' >"$cgroup/cpu.max"
	within=$cgroup with gzip -kf numbers
	echo max >"$cgroup/cpu.max"
	finds cpu-quota '^/limited$' ''
}

case_neighbour()
{
	without "$slowdown" compute 50
	background sha256sum /dev/zero
	with "$slowdown" compute 50
	stop_background
	finds neighbour '^sha256sum$' ''
}

# Each of four threads waits while the three others work.
case_crowd()
{
	without "$slowdown" crowd 1
	record "$slowdown" crowd 4
	finds oversubscribed '^slowdown' '' $((4 * 3 * without_ns))
}

case_storm()
{
	local source

	without "$slowdown" compute 30
	"$slowdown" storm 3 >storm.log &
	source=$!
	eventually test -s storm.log
	with "$slowdown" compute 30
	kill $source
	finds interrupts '^local_timer$' ''
}

case_memory_high()
{
	within=$cgroup without "$slowdown" grow 24
	echo 16M >"$cgroup/memory.high"
	within=$cgroup with "$slowdown" grow 24
	echo max >"$cgroup/memory.high"
	finds memory '^/limited$' "$(place touch)"
	expect says 'memory.high of /limited'
}

case_memory_max()
{
	mkswap -q /dev/nullb1
	swapon /dev/nullb1
	within=$cgroup without "$slowdown" grow 32
	echo 8M >"$cgroup/memory.max"
	within=$cgroup with "$slowdown" grow 32
	echo max >"$cgroup/memory.max"
	swapoff /dev/nullb1
	finds memory '^/limited$' "$(place touch)"
}

case_faults()
{
	without "$slowdown" churn 0
	with "$slowdown" churn 1
	finds faults '^$' "$(place touch)"
}

case_sqlite()
{
	local import=(sh -c 'rm -f "$0"; exec sqlite3 "$0" <import.sql' "$disk/readings.db")

	needs sqlite3
	{ echo 'CREATE TABLE readings(value);'; seq -f 'INSERT INTO readings VALUES (%g);' 20; } >rows.sql
	{ echo 'BEGIN;'; cat rows.sql; echo 'COMMIT;'; } >import.sql
	without "${import[@]}"
	into=without record "${import[@]}"
	cp rows.sql import.sql
	with "${import[@]}"
	finds disk '/disk(/readings.db(-journal)?)?$' '^libsqlite3'
	expect says 'fdatasync.*Sync less often'
	expect compares disk "$gain_ns"
}

case_fio()
{
	local reads=(fio --name=reads --filename="$disk/blocks" --size=2M --rw=randread --invalidate=0)

	head -c 2M /dev/zero | "${user[@]}" dd of="$disk/blocks" conv=fsync status=none
	without "${reads[@]}" --direct=0
	with "${reads[@]}" --direct=1
	finds disk '/disk/blocks$' '^fio '
}

case_io_max()
{
	local copy=(dd if=/dev/zero of="$disk/copy" bs=256K count=16 oflag=direct)

	within=$cgroup without "${copy[@]}"
	echo "$(</sys/block/nullb0/dev) wbps=2000000" >"$cgroup/io.max"
	within=$cgroup with "${copy[@]}"
	echo "$(</sys/block/nullb0/dev) wbps=max" >"$cgroup/io.max"
	finds disk '/disk/copy$' '^dd '
}

# with_delay COMMAND...: record it without and with a delay on the loopback device.
with_delay()
{
	start_redis
	without "$@"
	tc qdisc add dev lo root netem delay 5ms
	with "$@"
	tc qdisc del dev lo root
	stop_background
}

case_network()
{
	with_delay redis-cli -p 6399 -r 50 ping
	finds network '^127.0.0.1:6399$' '^redis-cli '
}

case_network_poll()
{
	with_delay redis-benchmark -p 6399 -c 1 -n 100 -t ping_inline -q
	finds network '^$' '^redis-benchmark '
}

# The writer starts when the reader opens the FIFO.
case_fifo()
{
	local writer='for part in 1 2 3 4 5; do sleep "$0"; echo $part; done >fifo'

	mkfifo -m 666 fifo
	background sh -c "$writer" 0
	without cksum fifo
	background sh -c "$writer" 0.1
	timed cksum fifo
	gain_ns=$((took_ns - without_ns))
	background sh -c "$writer" 0.1
	record cksum fifo
	wait
	finds pipe '/fifo$' '^cksum '
}

case_mutex()
{
	record "$slowdown" contend 20
	finds lock '^table_lock$' "$(place look_up)" $((3 * 10 * 20000000))
	expect says 'released by refresh \(slowdown-plain.c:[0-9]+\).* sleeping in refresh'
}

# The holder keeps the lock for a second after the waiter has come.
case_flock()
{
	local waiter=(sh -c 'echo >arrival; exec flock guarded sleep 0')

	needs flock
	mkfifo -m 666 arrival
	background flock guarded sh -c 'read -r _ <arrival'
	without "${waiter[@]}"
	background sh -c 'for turn in 1 2; do flock guarded sh -c "read -r _ <arrival; sleep 1"; sleep 0.1; done'
	with "${waiter[@]}"
	wait
	finds lock '/guarded$' '^flock '
}

# While one thread reads from the disk, three wait for it.
case_file_position()
{
	head -c 1M /dev/zero | "${user[@]}" dd of="$disk/shared" conv=fsync status=none
	record "$slowdown" share 100 "$disk/shared"
	finds kernel-lock . "$(place read_shared)" $((3 * 100 * disk_ns))
}

case_back_off()
{
	without "$slowdown" back-off 0
	with "$slowdown" back-off 10
	finds sleep '^$' "$(place back_off)"
}

case_script()
{
	local script='for pass in 1 2 3; do gzip <numbers | cksum; sleep "$0"; done'

	needs gzip cksum
	without sh -c "$script" 0
	with sh -c "$script" 0.3
	finds sleep '^$' '^sleep '
}

case_small_writes()
{
	without dd if=numbers of=copy bs=64K
	with dd if=numbers of=copy bs=16
	finds syscalls '^sys_write$' '^dd '
}

# The loop computes for longer than it syncs, but only the syncs make anybody wait. Each of the
# 3 times 4 waits for the disk three times: for the data, the journal and its commit.
case_stall()
{
	record "$slowdown" serve 4 "$disk/log"
	finds disk '/disk/log$' "$(place serve)" $((3 * 4 * 3 * disk_ns))
	expect says 'held up the event loop'
}

redis_load=(redis-benchmark -p 6399 -c 1 -t set -q -n)

case_redis_fsync()
{
	start_redis --appendonly yes --appendfsync no
	timed "${redis_load[@]}" 200
	without_ns=$took_ns
	redis config set appendfsync always >/dev/null
	timed "${redis_load[@]}" 200
	attached "${redis_load[@]}" 200
	stop_background
	rm -r "$disk/appendonlydir"
	finds disk '/appendonly.*aof$' '^redis-' $((took_ns - without_ns))
}

save_under_load()
{
	"${redis_load[@]}" 1000
	redis bgsave
	"${redis_load[@]}" 1000
	eventually grep -q 'Background saving terminated' background.log
}

# Redis times the fork itself.
case_redis_fork()
{
	local fork_us

	start_redis
	redis debug populate 5000 key 60000 >/dev/null
	"${redis_load[@]}" 10 >/dev/null
	attached save_under_load
	fork_us=$(redis info stats | sed -n 's/^latest_fork_usec:\([0-9]*\).*/\1/p')
	stop_background
	rm "$disk/dump.rdb"
	finds syscalls '^sys_clone$' '^redis-.* redisFork ' $((fork_us * 1000))
	expect says 'a fork.*held up the event loop'
}

# sources COUNT: seven small files, and one with so many functions.
sources()
{
	for file in a b c d e f g; do
		echo "int $file(int x) { return x + 1; }" >$file.c
	done
	seq -f 'int f%g(int *v, int n) { int s = 0; while (n--) s += v[n] * n; return s; }' "$1" >heavy.c
}

case_make()
{
	local build=(make -B -j2 CFLAGS=-O2 {a,b,heavy,c,d,e,f,g}.o)

	needs cc as "$(cc -print-prog-name=cc1)"
	touch /usr/include/stdc-predef.h
	sources 1
	without "${build[@]}"
	sources 50
	with "${build[@]}"
	finds compute '^cc1 heavy.c$' ''
	expect says 'set the length of the run'
}

# Rank 1 has more work in every second step. To share that out would save half of it.
case_mpi()
{
	local out

	. "$KTAU_SOURCE/selftests/mpi/mpi.sh"
	needs "$mpi_programs/noisy-mpich"
	find "$KTAU_BUILD/lib" -name '*.so*' -exec touch -h {} +
	out=$(KTAU_MPI_SYNC=3600 MPI_LIMIT_S=0 launch mpich -np 2 ktau run --mpi -q -o "runs/$name/with" -- \
		"$mpi_programs/noisy-mpich" imbalance 3 200000)
	finds imbalance '^rank 1$' '^noisy-mpich .*noisy.c:' $((${out##* } / 2))
}

# The job times its own steps.
case_numpy()
{
	local job=(/usr/bin/python3 "$KTAU_SOURCE/Documentation/examples/heat.py") runs=$PWD/runs
	local checkpoint quick slow

	. "$KTAU_SOURCE/selftests/mpi/mpi.sh"
	local -x KTAU_MPI_SYNC=3600 MPI_LIMIT_S=0 OPENBLAS_NUM_THREADS=1
	checkpoint=$(grep -n '^def checkpoint' "${job[1]}")
	find "$KTAU_BUILD/lib" -name '*.so*' -exec touch -h {} +
	cd "$disk" || return
	quick=$(launch openmpi -np 2 "${job[@]}" | awk '{ print $5 }')
	slow=$(launch openmpi -np 2 ktau run --python --mpi -q -o "$runs/$name/with" -- "${job[@]}" --sync |
	       awk '{ print $5 }')
	cd - >/dev/null || return
	finds disk '/disk/rod.1.npy$' "^.python. heat.checkpoint .*/heat.py:${checkpoint%%:*}\$" \
		$(((slow - quick) * 1000000))
	expect says 'fsync.*On rank 1 it held up the whole job'
}
