#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: ftrace
#
# Programs that know nothing of KTAU, checked against strace.

. "$(dirname "$0")/../../lib/recording.sh"

sql='CREATE TABLE t(x); INSERT INTO t VALUES(1); INSERT INTO t VALUES(2); SELECT sum(x) FROM t;'
strace_counts=$(strace -c -U name,calls -S name -o '|cat >&2' sqlite3 test.db "$sql" 2>&1 >sum |
	awk '$2 ~ /^[0-9]+$/ && $1 != "total" { print "sys_" $1, $2 }' | sort)
rm test.db

# counted: the system calls of the latest recording, as in $strace_counts.
counted()
{
	jq -r '.threads[].regions[0].events | to_entries[] |
		select((.key | startswith("sys_")) and .value.calls > 0) |
		"\(.key) \(.value.calls)"' "$recording" | sort
}

record sqlite sqlite3 test.db "$sql"
like "strace saw the work" "$strace_counts" 'sys_pwrite64 [1-9]'
is "every system call count of sqlite3 agrees with strace -c" "$out $(counted)" "3 $strace_counts"

record whole -e '*' dd if=/dev/zero of=/dev/null count=50 status=none
recorded "-e '*' is exact and adds up" '.complete and conserved and (.threads[0] |
	count("sys_write") == 50 and count("vfs_write") == 50 and count("write_null") == 50 and
	(.regions[0].events | length) > 300)'

run env KTAU_DIR=preloaded KTAU_EVENT=vfs_write LD_PRELOAD="$KTAU_BUILD/lib/libktau.so.1" \
	dd if=/dev/zero of=/dev/null count=50 status=none
read_recording preloaded
recorded "a preloaded program records" '.complete and conserved and
	(.threads[0] | .regions[0].name == "dd" and count("vfs_write") == 50)'

run prlimit --nofile=8 ktau run -q -o low subject-static threads 20
read_recording low
recorded "a static program, with 8 descriptors and 21 threads" '.complete and conserved and
	[.threads[1:][] | region("work").events.sys_write.calls] == [range(20) | 10]'

run ktau run -o bad -e vfs_wirte touch started
like "a bad event list stops ktau run first" "$status $(ls -d started bad 2>/dev/null)$err" \
	'^1 ktau: .*vfs_wirte.*vfs_write'

finish
