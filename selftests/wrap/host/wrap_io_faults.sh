#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-io at awkward moments.

. "$(dirname "$0")/../lib.sh"

wrapper=$KTAU_BUILD/lib/libktau-io.so
neighbour=$KTAU_BUILD/selftests/wrap/io_neighbour.so

for trace in 0 1; do
	rm -f loop handler
	KTAU_TRACE=$trace measure --io -- io_faults signals
	is "writes beside a 10 kHz handler, trace $trace" "$status $(bytes loop)" "0 0/$(stat -c %s loop)"
	counted=$(bytes handler)
	missing=$(($(stat -c %s handler) - ${counted#*/}))
	check "the handler's are counted, or counted as lost" \
		test $missing -ge 0 -a $missing -le $(($(lost dropped_calls) + $(lost io_calls)))
done

measure --io -- io_faults teardown
is "writes from atexit and a thread's destructor" "$status $(bytes atexit tls)" "0 0/2 0/3"

# A preloaded allocator is called before the sanitizer has mapped the memory that its checks read.
if [ -z "${SANITIZE:-}" ]; then
	for order in "$wrapper $neighbour" "$neighbour $wrapper"; do
		measure_alone LD_PRELOAD="$order" io_faults teardown
		is "beside an allocator and another wrapper (${order##*/} last)" \
			"$status $(bytes atexit tls stdout) $out" "0 0/2 0/3 0/8 2 writes"
	done

	check_allocator libktau.so
	check_allocator libktau-io.so KTAU_TRACE=1
fi

measure --io -- io_faults threads
is "threads share descriptor numbers" "$status $(bytes t{0..3} child)" "0 0/500 0/500 0/500 0/500 0/10"

measure --io -- io_faults jumps
# The sanitizers of GCC 14 call fflush() themselves here.
is "a jump or a cancellation ends the call" "$status $(paths | sed "${SANITIZE:+s/ fflush():[0-9]*//}")" \
	"0 close():2 open():1 pipe():1 read():1 write():1 writev():1"
is "and marks it" "$(lost forced_closes)" 2

measure --io -- io_faults errors
is "errno and failures pass through" "$status $(bytes fine unknown)" "0 0/1 0/0"

measure --io -- dd if=/dev/zero of=timed count=300 status=none
json "a file's time is that of its calls, to the nanosecond" "$report" \
	'(.io.files[] | select(.name == "timed").write.ns) == (.threads[0].regions[] | select(.name == "write()").incl_ns)'

run io_faults sweep
plain=$out
rm mine before
for how in "measure --io --" "measure_alone KTAU_TRACE=1 LD_PRELOAD=$wrapper"; do
	$how io_faults sweep
	is "the program owns every descriptor (${how%% *})" "$out $(stat -c %s mine) $(bytes mine before)" \
		"$plain 5 0/5 0/1"
	rm mine before
done

measure --io -- io_faults killed 2>/dev/null
is "SIGKILL loses nothing" "$status $(bytes last) $(query .complete)" "137 0/1000 false"

measure --io -- dash -c 'env --default-signal=PIPE yes | head -n 1'
json "neither _exit() nor SIGPIPE is made to look like a loss" "$report" '.lost == {} and .complete'

measure --io -- io_faults many_files
files=3000
[ -z "${KTAU_TORTURE+set}" ] || files=70000
json "$files files" "$report" \
	".lost == {} and ([.io.files[] | select(.write.bytes == 1)] | length) == $files"

measure --io -- io_faults reopens
is "a name that was kept serves only its own file" "$status $(bytes a/out c/out)" "0 0/4 0/20"

measure --io -- io_faults lookups
is "libc's look-ups are regions, and eventfd's bytes count" \
	"$status $(calls 'getpwuid()') $(calls 'sysconf()') $(bytes 'anon_inode:[eventfd]')" "0 1 1 8/8"

measure --io -- io_faults unseen
json "what cannot be seen is flagged" "$report" \
	'.lost == {unseen_aio: 1, unseen_mapped_files: 1, unseen_raw_calls: 1} and
	 (.io.files[] | select(.name == "mapped").mapped_bytes) == 8192'
run ktau report --io
like "in the table too" "$out" 'Unattributed I/O.*1 aio, 1 mapped_files'

mv "$KTAU_DIR" earlier
ktau report --json earlier >expected 2>/dev/null
measure --io -- ktau report --json earlier
is "inside the tool itself" "$out $(bytes stdout)" "$(<expected) 0/$(stat -c %s expected)"
measure_alone KTAU_TRACE=1 LD_PRELOAD="$wrapper" io_faults teardown
is "libktau's own I/O is not the program's" "$(query '[.io.files[].name] | sort | join(" ")')" "atexit tls"

finish
