#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016,SC2034,SC2317 # Quoted for another shell; the cases use the rest.
#
# The guest's half of host/diagnosis.sh. Each case leaves recordings in $OUT/NAME/, and the checks
# that the host is to make of them in $OUT/checks.

set -eu
. "$KTAU_SOURCE/selftests/lib/own_guest.sh"
. "$KTAU_SOURCE/selftests/diagnosis/causes.sh"
. "$KTAU_SOURCE/selftests/diagnosis/episodes.sh"
. "$KTAU_SOURCE/selftests/diagnosis/healthy.sh"
. "$KTAU_SOURCE/selftests/openmp/causes.sh"

quick=(quota neighbour crowd storm memory_high faults sqlite fifo mutex file_position back_off
       small_writes stall healthy_gzip healthy_pool "${openmp_quick[@]}")

export LC_ALL=C PATH=$KTAU_BUILD/bin:/usr/bin:/usr/sbin
slowdown=$KTAU_BUILD/selftests/diagnosis/slowdown-plain
stopwatch=$KTAU_BUILD/selftests/diagnosis/stopwatch-plain
cgroup=/sys/fs/cgroup/limited
disk=/tmp/diagnosis/disk
disk_ns=2000000
user=(setpriv --reuid "$guest_uid" --regid "$guest_uid" --clear-groups)
measure=()
declare -A copied

# copy FILE: bring it into the guest's memory, as any change to it does. To open a file of the
# host's, or to follow a link there, would be a cause that nobody planted.
copy()
{
	local target

	[ -z "${copied[$1]:-}" ] || return 0
	copied[$1]=1
	touch -h "$1"
	[ -L "$1" ] || return 0
	target=$(readlink "$1")
	[[ $target == /* ]] || target=${1%/*}/$target
	copy "$target"
}

# needs PROGRAM...: copy them and their libraries.
needs()
{
	local program path word

	for program; do
		path=$(command -v "$program")
		[ -z "${copied[$path]:-}" ] || continue
		for word in "$path" $(LD_TRACE_LOADED_OBJECTS=1 "$path"); do
			[[ $word != /* ]] || copy "$word"
		done
	done
}

# An ordinary user; a cgroup that the user may enter; and ext4 on a disk that takes $disk_ns.
prepare()
{
	touch -h /etc/ld.so.cache /etc/nsswitch.conf /bin /lib /lib64
	copy /etc/localtime
	needs touch readlink grep ktau setpriv sh sleep cp rm "$slowdown" "$stopwatch"
	add_user
	mkdir -p $disk
	cd $disk/..
	echo '+cpu +memory +io' >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $cgroup
	chmod 666 /sys/fs/cgroup/cgroup.procs $cgroup/cgroup.procs
	modprobe null_blk nr_devices=2 gb=1 memory_backed=1 irqmode=2 completion_nsec=$disk_ns
	modprobe -a ext4 sch_netem
	echo >/proc/sys/kernel/modprobe
	mkfs.ext4 -q -b 4096 -E nodiscard,lazy_itable_init=0 -J size=4 /dev/nullb0 128M
	mount /dev/nullb0 $disk
	chmod 777 . $disk
	seq 30000 >numbers
}

# as_tester COMMAND...: run it as the user, in the cgroup $within if that is set.
as_tester()
{
	"${user[@]}" "${measure[@]}" ${within:+sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$within"} \
		"$@" >/dev/null
}

# timed COMMAND...: run it so without KTAU, and set $took_ns.
timed()
{
	local measure=("$stopwatch")

	needs "$1"
	as_tester "$@" 3>took
	read -r took_ns <took
}

# record COMMAND...: make the case's recording, in the directory $into or else "with".
record()
{
	local measure=(ktau run -q -o "runs/$name/${into:-with}" --)

	needs "$1"
	as_tester "$@"
}

# without COMMAND...: time it without the cause.
without()
{
	timed "$@"
	without_ns=$took_ns
}

# with COMMAND...: time it with the cause, set $gain_ns, and run it again to record it.
with()
{
	timed "$@"
	gain_ns=$((took_ns - without_ns))
	record "$@"
}

# finds KIND OBJECT PLACE [NS]: the first finding must have NS, or else what was gained.
finds()
{
	expect finds "$1" "$2" "$3" "${4:-$gain_ns}"
}

# expect CHECK ARGUMENT...: see host/diagnosis.sh.
expect()
{
	echo "${*@Q}" >>"$OUT/checks"
}

# place NAME: the regular expression for the line of slowdown-plain.c that has that mark.
place()
{
	local line

	line=$(grep -n "place: $1 " "$KTAU_SOURCE/selftests/diagnosis/slowdown-plain.c")
	echo " $1 .*slowdown-plain.c:${line%%:*}\$"
}

# eventually COMMAND...: retry it until it succeeds.
eventually()
{
	until "$@"; do
		sleep 0.1
	done
}

# background COMMAND...: start it as the user, unmeasured, until stop_background.
background()
{
	needs "$1"
	"${user[@]}" "$@" >background.log 2>&1 &
	background_pid=$!
}

stop_background()
{
	kill "$background_pid"
	wait "$background_pid" || true
}

# attached COMMAND...: record the background process while COMMAND runs.
attached()
{
	local collector

	"${user[@]}" ktau attach -q -o "runs/$name/with" "$background_pid" &
	collector=$!
	eventually compgen -G "runs/$name/with/*/*.ktau" >/dev/null
	sleep 0.2
	"$@" >/dev/null
	kill -TERM $collector
	wait $collector
}

redis_options=(--bind 127.0.0.1 --port 6399 --save '' --dir "$disk" --enable-debug-command yes)

redis()
{
	redis-cli -p 6399 "$@"
}

start_redis()
{
	needs redis-cli redis-benchmark
	background redis-server "${redis_options[@]}" "$@"
	eventually grep -q 'Ready to accept' background.log
}

cases=${KTAU_DIAGNOSIS:-${quick[*]}}
[ "$cases" != all ] || cases=$(compgen -A function case_ | sed 's/^case_//')
prepare
for name in $cases; do
	expect begin "$name"
	"case_$name"
	cp -r "runs/$name" "$OUT"
done
