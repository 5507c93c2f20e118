#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: kretprobe
#
# What the module loses reaches the report, whoever writes the recording.

. "$(dirname "$0")/../../lib/recording.sh"

parameters=/sys/module/ktau/parameters
echo 3 >$parameters/drop_exits
record exits -e vfs_write -- subject writes 10
recorded "exits that were not seen" '.lost == {exits: 3}'

# Eleven threads wait at a barrier, in a function that has two probes.
echo 2 >$parameters/kretprobe_pool
for writer in 'ktau run -q' env; do
	# shellcheck disable=SC2086 # A command and its arguments.
	run env KTAU_DIR=starved KTAU_EVENT=futex_wait $writer subject threads 12
	read_recording starved
	recorded "$writer: calls that found the pool empty" '
		([.threads[] | count("futex_wait")] | add) + .lost.probes >= 11 and .lost.probes >= 8'
done
like "and the text says what to do" "$(ktau report starved 2>&1)" \
	"probes +$(jq .lost.probes "$recording") .*kretprobe_pool"

finish
