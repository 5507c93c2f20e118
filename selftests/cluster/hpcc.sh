#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's example, traced: HPCC across two guests whose clocks differ as tools/vm/pair says.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

nodes=$KTAU_BUILD/results/cluster/hpcc
job=$nodes/node1/gathered

rm -rf "$nodes"
KTAU_TRACE=1 KTAU_BUFFER=16M run "$KTAU_SOURCE/Documentation/examples/hpcc.sh" "$nodes"
like "HPCC runs to its end, and passes its own checks" "$status $out" '^0 .*Success=1' || diag "$err"
for file in "$nodes"/node[12]/ktau.out/*/*.ktau; do
	check "gather brings ${file#"$nodes/"}, byte for byte" cmp "$file" "$job/${file#*/ktau.out/}"
done

ktau report --json "$job" >report.json
diag "$(jq -c '{lost, span_ns: .job.span_ns, clock: .job.clock, stragglers}' report.json)"
json "the job is whole" report.json '.complete and .job.hosts == 2 and .job.analysed_ranks == 2'
json "the neighbour is named" report.json \
	'.stragglers[0] | [.rank, .host, .cause, .culprit] == [1, "node2", "preempted", "sha256sum"]'

# A drift that the two measurements' errors could explain is reported as none.
json "the offset is found at both ends, and the drift within their errors" report.json '.job |
	.clock.state == "measured" and .clock.max_offset_ns > 100 * .clock.error_ns and
	(.clock.max_drift_ppm - 50 | fabs) <
	1 + (if .clock.max_drift_ppm > 0 then 2e6 else 4e6 end) * .clock.error_ns / .span_ns'

sent=$("$mpi_helpers/messages" "$job" | grep -c ^send)
check "the ranks exchange thousands of messages" test "$sent" -gt 5000
is "each meets a receive of its size" "$(matched "$job" | awk 'NF == 6 && $4 == $5' | wc -l)" "$sent"
is "no receive precedes its send" "$(in_order "$job")" "$sent"
diag "$sent messages; the quickest took $(matched "$job" | cut -d ' ' -f 6 | sort -n | sed -n 1p) ns"

finish
