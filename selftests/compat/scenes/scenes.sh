#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: scenes.sh NAME...
#
# In the guest of ../record: make the recording NAME by the function scene_NAME. A program that reads
# many files is first run alone, so that its recording has few waits for them. The last two scenes
# take a part of KTAU away, and so must be made last.

set -eu

# enter CGROUP COMMAND...
enter()
{
	echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:2}"
}

scene_waits()
{
	modprobe -a loop ext4
	truncate -s 8M /dev/shm/disk
	mkfs.ext4 -q /dev/shm/disk
	mkdir /data
	mount -o loop /dev/shm/disk /data
	ktau run -q --name "$1" --sample --interval 50ms -e vfs_write -- waits /data/log
}

# A service that is over its CPU quota and its memory.high.
scene_cgroup()
{
	local service=/sys/fs/cgroup/shop.service

	echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $service
	echo 10000 50000 >$service/cpu.max
	echo 2M >$service/memory.high
	enter shop.service md5sum /dev/zero &
	sleep 0.1
	enter shop.service dd if=/dev/zero of=/dev/null bs=3M &
	ktau attach -q --name "$1" --cgroup /shop.service --interval 50ms -d 300ms
	echo 1 >$service/cgroup.kill
}

# The shell waits for so many pipes that it gets new tables.
scene_compacted()
{
	# shellcheck disable=SC2016 # That shell expands it.
	ktau run -q --name "$1" --keep 192K --interval 20ms -- \
		sh -c 'i=0; while [ $((i += 1)) -le 200 ]; do : $(sleep 0.01); done'
}

scene_collector-killed()
{
	ktau run -q --name "$1" --interval 50ms -- sleep 0.6 &
	sleep 0.4
	kill -KILL $!
	sleep 0.5
}

scene_family()
{
	ktau run -q --name "$1" --io -- family /opt/ktau/bin/static
}

scene_fibers-trace()
{
	fibers
	ktau run -q --name "$1" --trace=kernel -- fibers
}

scene_openmp-trace()
{
	local -x OMP_WAIT_POLICY=passive

	openmp
	ktau run -q --name "$1" --openmp --trace -- openmp
}

scene_python()
{
	python3 -I -S /opt/ktau/app.py
	ktau run -q --name "$1" --python --include 'app.work,app.feed,queue.Queue.get' -- \
		python3 -I -S /opt/ktau/app.py
}

scene_files()
{
	ktau run -q --name "$1" --io -- files
}

scene_mpi-unwrapped()
{
	mv /opt/ktau/lib/ktau/mpi-mpich.so /opt
	mpi
	ktau run -q --name "$1" --mpi --no-stacks -- mpi
}

scene_family-alone()
{
	rmmod ktau
	ktau run -q --name "$1" -- family /usr/bin/true
}

for name; do
	mkdir "/srv/$name"
	cd "/srv/$name"
	"scene_$name" "$name"
done
