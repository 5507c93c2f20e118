#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Planted noise on one of two MPI ranks: the report must name it, and its price within 20% of the
# slowdown that the program itself timed. The noise is many times the work, so that a busy
# emulator cannot blur it.
#
# runs: once

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/lib/mpi.sh"

export KTAU_MPI_SYNC=200 MPI_YIELD=0

[ -f /mnt/out/.guest/job ] || { echo "Bail out! This runs only in a guest."; exit 1; }

# MPI asks for many kinds of socket, and each would start modprobe in the guest.
defer sysctl -q "kernel.modprobe=$(</proc/sys/kernel/modprobe)"
echo >/proc/sys/kernel/modprobe

# plant TROUBLE [WRAPPER...]: leave the report in report.json, and set $slowdown.
plant()
{
	local rank=(ktau run --mpi --quiet -- "$mpi_programs/noisy-mpich" "$1" 3 1000000)

	rm -rf ktau.out
	run launch mpich -np 1 "${rank[@]}" : -np 1 "${@:2}" "${rank[@]}"
	[ "$status" = 0 ] || diag "$err"
	slowdown=${out##* }
	ktau report --json >report.json 2>/dev/null
	diag "$1: slowdown $slowdown ns; $(jq -c '{stragglers, imbalance: .job.imbalance}' report.json)"
}

# blames TROUBLE NAME CAUSE CULPRIT-REGEX. A host that stalls the emulator in a quiet step spoils the
# measured slowdown, so the price gets three tries; a wrong estimate fails them all.
# shellcheck disable=SC2016
blames()
{
	local close='(.stragglers[0].delay_ns / $slowdown - 1 | fabs) < 0.2'

	for _ in 1 2 3; do
		plant "$1"
		! jq -e --argjson slowdown "$slowdown" "$close" report.json >/dev/null || break
	done
	json "$2 is named" report.json --arg cause "$3" --arg culprit "$4" \
		'.stragglers[0] | .rank == 1 and .cause == $cause and (.culprit // "" | test($culprit))'
	json "and its price is right" report.json --argjson slowdown "$slowdown" "$close"
}

blames neighbour "a busy neighbour" preempted '^hog$'
json "ranks of one node share its clock" report.json '.job.clock.error_ns == 0'

blames interrupts "an interrupt storm" irq '^(irq_work|fixture-first)$'

blames faults "a fault storm" fault '^$'

plant imbalance unshare --time --monotonic 10 --fork
# shellcheck disable=SC2016
json "load imbalance is not blamed on the kernel" report.json --argjson slowdown "$slowdown" \
	'([.stragglers[].delay_ns] | add // 0) < $slowdown / 5 and
	 (.job.imbalance[0] | .rank == 1 and .delay_ns > $slowdown / 4) and
	 (.job.collectives[] | select(.name == "MPI_Allreduce") | .calls == 6)'
json "a time namespace 10 s ahead moves nothing" report.json '.job.clock |
	.state == "measured" and .max_offset_ns <= .error_ns'

finish
