# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# fio reads blocks of 4 KiB at random from ext4, past the page cache, so it sleeps for each.

. "$KTAU_SOURCE/selftests/bench/peers.sh"

reads=32768

fio_cost()
{
	cost "$@" span run fio --name=reads --filename=disk/data --rw=randread --bs=4k --direct=1 \
		--ioengine=psync --io_size=$((reads * 4))k --output=fio.log
}

fio_rows()
{
	dd if=/dev/zero of=disk/data bs=1M count=32 conv=fsync status=none
	compare fio fio_cost sys_pread64 $reads
}

on_ext4 fio_rows
