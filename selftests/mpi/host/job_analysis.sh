#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The noise analysis and the one clock, on simulated jobs whose true slowdown is known.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

# simulate SCENARIO RANKS STEPS [OFFSETS]: leave the report in report.json, and set $truth.
simulate()
{
	rm -rf run
	truth=$("$mpi_helpers/generate" run "$@" | cut -d ' ' -f 2)
	ktau report --json run >report.json
}

# blames NAME CAUSE CULPRIT TOLERANCE: rank 2 is the one straggler, for what it truly cost.
blames()
{
	# shellcheck disable=SC2016
	json "$1" report.json --arg cause "$2" --argjson culprit "$3" --argjson within "$4" \
		--argjson truth "$truth" '.complete and (.stragglers | length == 1) and
		(.stragglers[0] | .rank == 2 and .host == "node1" and .cause == $cause and
		 .culprit == $culprit and (.delay_ns / $truth - 1 | fabs) < $within)' ||
		diag "truth: $truth" "$(jq -c .stragglers report.json)"
}

simulate neighbour 4 400
blames "a neighbour is named, with its price" preempted '"hog"' 0.01
json "the rank came last because of the kernel" report.json '.job.collectives[0] |
	.name == "MPI_Allreduce" and .calls == 400 and
	(.last[0] | .rank == 2 and .times >= 100 and .kernel_ns > 100 * .own_ns)'
json "the spread of a region and its causes" report.json '.job.regions[] | select(.name == "work") |
	.incl.max_rank == 2 and .causes.preempted ==
	{min_ns: 0, mean_ns: 75000000, max_ns: 300000000, max_rank: 2}'
json "offset and drift are found" report.json '.job.clock | .state == "measured" and
	(.max_drift_ppm - 50 | fabs) < 0.1 and (.max_offset_ns / 1e9 - 10 | fabs) < 0.01'
json "ranks that ended together do so within the error" report.json \
	'.job.clock.error_ns < 2100 and ([.threads[].end_ns] | max - min) <= .job.clock.error_ns'
run ktau report run
like "the text names rank, host, cause and culprit" "$out" 'preempted +2 +node1 +hog'
like "and states the error" "$out" 'Clocks agree within 2\.00 us'

run ktau report run/[023].ktau
like "missing ranks are counted" "$out" "Only 3 of the job's 4 ranks"
ktau report --json run/[023].ktau >report.json
blames "and the others are still judged" preempted '"hog"' 0.01

simulate relayed 4 400
blames "ranks that only passed the delay on are not blamed" preempted '"hog"' 0.01
json "though one of them came last, from waiting" report.json '.job.collectives[0].last[0] |
	.rank == 0 and .waiting_ns > .kernel_ns + .own_ns'

simulate relayed-ticks 4 400
blames "noise that others meet while they wait hides little of the price" preempted '"hog"' 0.07

simulate partly-hidden 4 400
blames "noise costs only what slack does not hide" fault null 0.01
simulate delays-all 4 400
blames "noise within a collective that holds all ranks" preempted '"hog"' 0.02
simulate late-exit 4 400
blames "noise within a collective that delays the next step" preempted '"hog"' 0.01

simulate hidden 4 400
json "noise that slack hides costs nothing" report.json '.stragglers == [] and
	.job.noise_ns < 1000000 and .job.imbalance[0].rank == 0'
simulate imbalance 4 400
json "more work, with its share of faults, is not the kernel's doing" report.json \
	'.stragglers == [] and (.job.imbalance | length == 1 and .[0].rank == 2) and
	 (.job.collectives[0].last[0] | .rank == 2 and .own_ns > 4 * .kernel_ns)'
for ranks in 2 3 16; do
	for steps in 4 40 400 20000; do
		simulate jitter $ranks $steps
		json "$ranks balanced ranks have no imbalance in $steps steps" report.json '.job.imbalance == []'
	done
done
simulate jitter-and-imbalance 4 400
json "one with more work is found among them, and no other" report.json '.job.imbalance |
	length == 1 and .[0].rank == 2 and (.[0].delay_ns / (0.75 * 400 * 200e3) - 1 | fabs) < 0.1'
simulate serial-phase 4 400
json "and so is one that works alone just once" report.json '.job.imbalance |
	length == 1 and .[0].rank == 2 and (.[0].delay_ns / 0.75e9 - 1 | fabs) < 0.01'
simulate alternating 2 400
json "ranks that take turns have a price, but neither has more work" report.json \
	'.job.imbalance == [] and (.job.uneven_ns / 400e6 - 1 | fabs) < 0.01'
like "as the text says" "$(ktau report run)" 'Variation between steps cost 400 ms'
simulate worker 4 400
json "to spin for a thread that is preempted is not more work" report.json '.job.imbalance == []'
like "and that thread is pointed out" "$(ktau report run)" 'Thread 100002 of rank 2 was preempted for 400 ms'
simulate pair 4 400
json "noise that two ranks share is not put on a third" report.json '.job.noise[0].rank >= 2'
simulate everywhere 4 400
# shellcheck disable=SC2016
json "noise on all ranks alike has a price but no straggler" report.json --argjson truth "$truth" \
	'.stragglers == [] and (.job.noise[0] | .cause == "irq" and
	 (.delay_ns / $truth - 1 | fabs) < 0.01)'

simulate neighbour 4 100000
blames "a long job is estimated from its sample" preempted '"hog"' 0.05
json "and says so" report.json '.job.sampled and (.job.collectives[0].calls / 1e5 - 1 | fabs) < 0.05'
check "in files of a bounded size" test "$(stat -c %s run/0.ktau)" -lt 600000
simulate once 4 100000
blames "one long stall is always in the sample" sys_fsync null 0.001
simulate neighbour 64 400
blames "among many ranks" preempted '"hog"' 0.01

simulate neighbour 4 400 0
blames "the ranking needs no clock" preempted '"hog"' 0.01
json "which is then reported as missing" report.json \
	'.job.clock | .state == "unmeasured" and .error_ns == null'
like "in the text too" "$(ktau report run)" 'Clocks were not measured'
simulate neighbour 4 400 1
json "as is the end of a job that was killed" report.json \
	'.job.clock | .state == "start_only" and .max_drift_ppm == null'

# Overwrite words of the arrivals, which end the file, with all ones: a NaN, or a huge number.
simulate neighbour 4 20
size=$(stat -c %s run/2.ktau) crashed=0 noticed=0
cp run/2.ktau intact
for word in $(seq 0 2 48) $(seq 560 2 620); do
	cp intact run/2.ktau
	printf '\377%.0s' {1..8} | dd of=run/2.ktau bs=4 seek=$((size / 4 - 8 - word)) conv=notrunc status=none
	ktau report --json run >report.json || crashed=$((crashed + 1))
	! grep -q 'collectives of rank 2 are damaged' report.json || noticed=$((noticed + 1))
done
is "damaged arrivals never stop the report" $crashed 0
check "and are reported" test $noticed -ge 25

finish
