#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Those are jq's variables.
#
# What the kernel did in Python's functions.
# runs: once

. "$(dirname "$0")/../lib.sh"

definitions='def region($name): .threads[].regions[] | select(.name | startswith($name + ":"));
	def frames: [.stack[] | select(.module == "[python]").function];'

kernel()
{
	measure --python "${@:2}" -- "$python" -S "$programs/kernel.py" "$1"
}

# holds NAME [JQ-OPTION...] FILTER
holds()
{
	json "$1" "$report" "${@:2:$#-2}" "$definitions ${*: -1}"
}

kernel writes -e vfs_write
holds "a function that makes 100 writes and is called twice" \
	'region("kernel.write_100") | [.calls, .events["sys_write", "vfs_write"].calls] == [2, 200, 200]'
holds "has no other system call, though its region was named in between" \
	'region("kernel.write_100").events | keys | map(select(startswith("sys_"))) == ["sys_write"]'
# Each file that Python imports from the host is a wait of its own, and those may find no room.
holds "its caller has those and its own, and nothing else is lost" \
	'region("kernel.case_writes").events.sys_write.calls == 201 and (.lost | del(.waits)) == {} and .complete'

kernel waits
holds "a wait's stack has the C frames, and then Python's" \
	--argjson line "$(line_of kernel.py 'def long_nap')" '
	region("kernel.long_nap").waits | map(select(.reason == "sleep"))[0] | (.stack[0].module | test("^libc")) and
	frames == ["kernel.long_nap", "kernel.naps", "kernel.case_waits", "kernel.<module>"] and
	(.stack[-4] | .line == $line and (.file | endswith("/kernel.py"))) and
	all(.stack[]; .function | test("EvalFrame") | not)'
holds "a wait at the same place in C has its own function" \
	'[region("kernel.short_nap").waits[] | select(.reason == "sleep") | frames[0]] | unique == ["kernel.short_nap"]'
holds "and so has a slow call's" \
	'region("kernel.naps").slowest[0].waits | max_by(.excl_ns) | frames[0] == "kernel.long_nap"'
holds "a queue is a condition, and a join waits for a child" '
	[region("queue.Queue.get", "threading.Thread.join").waits | max_by(.excl_ns).reason] | sort == ["child", "condition"]'
holds "even the shortest waits for the GIL have its name" 'all(.threads[].regions[0].waits[] |
	select(.call == "sys_futex" and .stack and (frames[0] // "" | test("^kernel[.][a-z]"))); .object == "GIL")'
run ktau export -f folded --all
like "a flame graph has each function once" "$out" \
	'python[^;]*;kernel.<module>:1;kernel.case_waits:[0-9]+;kernel.naps:[0-9]+;kernel.long_nap:[0-9]+;[^.]*nanosleep'

kernel gil
holds "threads that compute wait for the GIL, and for little else" '[region("kernel.spin").waits[]] |
	(map(select(.reason == "lock" and .object == "GIL").excl_ns) | add) > 0.9 * (map(.excl_ns) | add)'
holds "which is a finding" \
	'any(.findings[]; .kind == "lock" and .object == "GIL" and .where.function == "kernel.spin")'

export PYTHONPATH=$site
run "$python" -S -B "$programs/api.py" counters
is "counters" "$status $out" $'0 100 sys_write user None\nValueError'
run "$python" -S -B "$programs/api.py" quiet
is "are read without a system call" "$status $out" "0 0"
run "$python" -S -B "$programs/api.py" misuse
is "and not by another thread, nor for an unknown event" "$status $out" "0 PermissionError FileNotFoundError"

finish
