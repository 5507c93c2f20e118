#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The demo, the tutorial and the examples work as the manual shows them. Compiling is left out: the
# programs were built outside the emulator, and host/install.sh tries the compiler's line.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

manual=$KTAU_SOURCE/Documentation
export LD_LIBRARY_PATH=$KTAU_BUILD/lib

# follow FILE PREFIX: run the lines of FILE that start with PREFIX, and stop at the first failure.
follow()
{
	sed -n "s/^$2//p" "$1" | grep -v '^cc ' >commands
	run bash -e commands
	is "the commands of ${1##*/} succeed" "$status" 0 || diag "$err"
}

OUT=$scratch run "$KTAU_SOURCE/tools/vm/demo"
is "the demo succeeds" "$status" 0 || diag "$err"
like "it reports the example's regions" "$out" 'save +4 .*step: 100 calls'
like "and sqlite3's time in ext4" "$err" 'sqlite3: the whole program.*ext4_sync_file +204 '
check "and leaves two timelines" test -s checkpoint.pftrace -a -s sqlite3.pftrace

mkdir disk
truncate -s 64M disk.img
mkfs.ext4 -q disk.img
mount -o loop disk.img disk && defer umount -l "$scratch/disk"
cd disk || exit
cp "$KTAU_BUILD"/examples/* .

follow "$manual/getting-started.md" '\$ '
like "the import syncs 404 times" "$err" 'sys_fdatasync +404 '
like "and that is the first finding" "$err" $'\n1\\. [^\n]*disk in 404 calls of fdatasync'
like "the tree shows the wait for a commit" "$out" 'ext4_sync_file \[k\].*jbd2_log_wait_commit \[k\]'
like "the fix leaves four syncs" "$out" 'sys_fdatasync [^>]* 404 -> 4[^0-9]'

follow "$manual/examples/checkpoint.c" ' \*\t'
like "its report has the saves" "$out" 'save +4 '
follow "$manual/examples/counters.c" ' \*\t'
like "it counts its sleeps" "$out" 'sys_clock_nanosleep +10 calls'
finish
