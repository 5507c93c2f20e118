#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Planted noise on one of two MPI ranks: the report must name it, and its price within 10% of the
# slowdown that the program itself timed. The guest's clock counts instructions, so the load of
# the host changes neither figure.
#
# runs: once
# boots: guest

. "$(dirname "$0")/../../lib/own_guest.sh"

# Such a clock leaps ahead while the guest waits for the host's files, so nothing there may time out.
export KTAU_MPI_SYNC=3600 MPI_LIMIT_S=0
ICOUNT=1 APPEND=sysctl.kernel.hung_task_timeout_secs=0 move_to_guest

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

# plant TROUBLE [WRAPPER...]: leave the report in report.json, and set $slowdown. There are no
# stacks, because the unwinder would read the host's files, and take the only CPU, during the steps.
plant()
{
	local rank=(ktau run --mpi --no-stacks --quiet -- "$mpi_programs/noisy-mpich" "$1" 3 200000)

	rm -rf ktau.out
	run launch mpich -np 1 "${rank[@]}" : -np 1 "${@:2}" "${rank[@]}"
	[ "$status" = 0 ] || diag "$err"
	slowdown=${out##* }
	ktau report --json >report.json 2>/dev/null
	diag "$1: slowdown $slowdown ns; $(jq -c '{stragglers, imbalance: .job.imbalance}' report.json)"
}

# blames TROUBLE NAME CAUSE CULPRIT-REGEX
# shellcheck disable=SC2016
blames()
{
	plant "$1"
	json "$2 is named, with its price" report.json --arg cause "$3" --arg culprit "$4" \
		--argjson slowdown "$slowdown" '.stragglers[0] | .rank == 1 and .cause == $cause and
		(.culprit // "" | test($culprit)) and (.delay_ns / $slowdown - 1 | fabs) < 0.1'
}

blames neighbour "a busy neighbour" preempted '^hog$'
json "ranks of one node share its clock" report.json '.job.clock.error_ns == 0'
blames interrupts "an interrupt storm" irq '^(irq_work|fixture-first)$'
blames faults "a storm of faults on small pages" fault '^$'

plant imbalance unshare --time --monotonic 10 --fork
# shellcheck disable=SC2016
json "load imbalance is not blamed on the kernel" report.json --argjson slowdown "$slowdown" \
	'([.stragglers[].delay_ns] | add // 0) < $slowdown / 10 and
	 (.job.imbalance[0] | .rank == 1 and (.delay_ns / $slowdown - 0.5 | fabs) < 0.05) and
	 (.job.collectives[] | select(.name == "MPI_Allreduce") | .calls == 7)'
json "a time namespace 10 s ahead moves nothing" report.json '.job.clock |
	.state == "measured" and .max_offset_ns <= .error_ns'

plant worker
text=$(ktau report 2>/dev/null | sed -n '/^Job:/,/^$/p' | tr -s ' \n' ' ')
like "a neighbour of another thread is pointed out" "$text" 'Thread [0-9]+ of rank 1 was preempted for'
like "MPI's own threads are left out" "$text" 'Left out: [0-9]+ threads? that only slept'

finish
