#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# When a run is complete, how it is counted, and what outlives it: with the module.

. "$(dirname "$0")/../endings.sh"

test_counts
test_killed_children
test_daemon

record plain dash -c 'dd if=/dev/zero of=/dev/null count=1; yes | head -n 1; true'
recorded "programs without libktau are counted alike, and SIGPIPE needs no note" \
	'.complete and .notes == [] and .nr_processes == 4 and (.threads | length) > 4'

rm -f up go
chmod 777 .
record other_user setsid -f setpriv --reuid 4001 subject-static touch up await go calls 3
touch go
check "a daemon that has given up root is still collected" \
	wait_for has_recorded other_user '.complete and calls("work") == 3'

run env KTAU_RECORD=1 KTAU_DIR=streams subject writes 2
read_recording streams
recorded "without a collector, the last flush of the streams is counted" \
	'.threads[0] | count("sys_write") == 3'

finish
