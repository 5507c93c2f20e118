#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the module adds to the wrappers.
# runs: once

. "$(dirname "$0")/../lib.sh"

measure --io -e vfs_write -- io_faults waits
json "a wait is charged to its file" "$report" \
	'.io.files | INDEX(.name) | .pipe.read.ns >= 1.9e8 and .pipe.time_ns.blocked > 0 and
	 .quick.time_ns.syscall > 0'
json "a file's times add up" "$report" \
	'all(.io.files[]; (.time_ns | add) == .read.ns + .write.ns + .other.ns)'
json "each call has its kernel breakdown" "$report" '.threads[0].regions | INDEX(.name) |
	[.["write()"].events["sys_write", "vfs_write"].calls, .["read()"].events.sys_read.calls] == [1, 1, 1]'
json "the wrapper's own calls are not charged: one getpid() is libktau's start" "$report" \
	'.threads[0].regions[0].events | .sys_getpid.calls <= 1 and .sys_readlink == null'
json "the loader's reads are not taken for missed I/O" "$report" \
	'.io.unattributed == {} and .io.early_calls > 0'
run ktau report --io
like "the table says where the time went" "$out" 'syscall +fault +irq +blocked +no CPU +user'

measure --io -- io_faults bare
json "I/O around libc is flagged" "$report" \
	'.io.unattributed == {sys_write: 3, sys_read: 1, sys_io_uring_setup: 1, sys_io_uring_enter: 1}'
is "and counted as lost" "$(lost unwrapped_io_calls)" 6
measure --io -- io_faults lookups
is "what libc and the loader read for themselves is no loss" "$status $(query -c .lost)" "0 {}"
measure --io -- io_faults bare_after_load
is "and hides none" "$status $(query -c .io.unattributed)" '0 {"sys_read":1}'
run ktau run --io -- functions_static nested
like "so is that of a static program" "$err" 'no process had the wrapper.*Unattributed I/O.*1 sys_write'

measure --io -- dash -c 'env --default-signal=PIPE yes | head -n 1'
json "a child that SIGPIPE ends has lost nothing, and needs no note" "$report" \
	'.complete and .problems == [] and .notes == [] and any(.threads[]; .comm == "yes")'

check_allocator libktau.so KTAU_EVENT='vfs_*'

measure -- functions sleeper
json "a function has its kernel breakdown" "$report" '.threads[0].regions[] | select(.name == "sleeper") |
	.events.sys_getppid.calls == 5 and .events.sys_clock_nanosleep.incl_ns >= 4.9e7'

for how in swap swap_threads; do
	measure -- fibers $how
	json "a fiber's system calls are its own ($how)" "$report" \
		'[.threads[].regions[]] | group_by(.name) | INDEX(.[0].name) |
		 [.request, .idle, .resume, .give_way | map(.events.sys_clock_nanosleep.calls // 0) | add] == [6, 9, 0, 0]'
	json "and a call that was suspended has those of all its parts" "$report" \
		'[.threads[].regions[] | select(.name == "serve").slowest[].events.sys_clock_nanosleep.calls] == [2, 2, 2]'
done

KTAU_GASP_KERNEL=1 measure -- gasp_gnu sleeps
json "so has a GASP event" "$report" \
	'[.threads[].regions[] | select(.name == "UPC_WAIT [app.c:15]").events.sys_clock_nanosleep.calls] ==
	 [1, 1]'
line=$(grep 'UPC_WAIT END' gasp_dump.0)
like "and its line in the dump" "$line" '\{ 0, 0 \} kernel \{ syscall_ns = [1-9][0-9]*, .* blocked_ns = .* \}$'
is "whose times hold the sleep" \
	"$(grep -oE '_ns = [0-9]+' <<<"$line" | awk '{ sum += $3 } END { print (sum >= 4.9e7) }')" 1

finish
