#!/bin/bash
# SPDX-License-Identifier: GPL-2.0

. "$(dirname "$0")/../nothing_lost.sh"

test_deaths true
test_stopped_collector
test_killed_collector
test_stopped_then_killed_collector

LD_PRELOAD=$KTAU_BUILD/selftests/wrap/early_eof.so record raced subject threads 3
recorded "a message that comes just as the collector looks is not lost" '.complete and calls("work") == 30'

steps=()
for _ in {1..20}; do
	steps+=(calls 1000 sleep 10)
done
for writer in 'ktau run -q' env; do
	# shellcheck disable=SC2086 # A command and its arguments.
	run prlimit --fsize=700000 env KTAU_BUFFER=64k KTAU_TRACE=1 KTAU_DIR="limit-${writer%% *}" \
		$writer subject "${steps[@]}" calls 100000
	read_recording "limit-${writer%% *}"
	accounted "limit-${writer%% *}" 120000
done

finish
