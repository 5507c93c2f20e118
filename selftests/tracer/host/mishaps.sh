#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library when memory runs out, or the cycle counter is reset.
# runs: once
# shellcheck disable=SC2016 # jq has variables of its own.

. "$(dirname "$0")/../../lib/tap.sh"
. "$(dirname "$0")/../chunks.sh"

export KTAU_BUFFER=16M
for how in "" "ktau run -q"; do
	read -ra launcher <<<"$how"

	record mishaps no_ring
	holds "records that find no memory leave a gap, with their count" 'nests and
		all_calls == {outer: 1, step: 5200} and .lost.trace_records > 8000 and
		.lost.trace_records as $lost | .threads[0] |
		(of_type(4) | length) == 1 and [of_type(5)[][2]] == [$lost] and
		([.trace[] | select(.[0] < 3 and .[3] == 0)] | length) + $lost == 10402'
	record mishaps no_rows
	holds "so do values and messages" 'nests and .lost.values > 0 and .lost.dropped_calls > 0 and
		([.threads[0].trace[][0] | select(. == 4 or . == 5)] | .[:4] == [4, 5, 4, 5])'

	if [ "$(uname -m)" != x86_64 ]; then
		skip "a reset of the cycle counter" "only x86-64 can pretend one"
		continue
	fi
	for trace in 0 1; do
		SECONDS=0
		record KTAU_RECORD=1 KTAU_TRACE=$trace mishaps reset
		ktau report --json 2>/dev/null >report.json
		json "stamps go on after the cycle counter is reset, trace $trace" report.json \
			--argjson most $(((SECONDS + 1) * 10 ** 9)) '.complete and
			(.threads[0].regions | .[0].incl_ns < $most and
			 ([.[1:][].incl_ns] | .[0] > 4.9e7 and .[1] > 9.9e7 and .[2] > 4.9e7))'
	done
done

finish
