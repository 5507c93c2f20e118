# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# How far the event user lies from the kernel's own user time, for stress-ng's stressors, in percent
# of the time that each ran. KTAU_BENCH_STRESSORS names others. Both sides take the whole process tree.

stressors=${KTAU_BENCH_STRESSORS:-cpu get null fault sigsegv sigfpe signal pipe futex fork mmap open
	memfd yield timer sock io-uring seccomp ptrace userfaultfd}

worst=0 sum=0 count=0
for stressor in $stressors; do
	rm -rf ktau.out
	ktau run -q -- bash -c "stress-ng -q --$stressor 1 -t 2 --temp-path .; times >cpu_times" >output 2>errors ||
		die "$stressor failed: $(<errors)"
	known=$(tr ms '  ' <cpu_times | awk '{ seconds += $1 * 60 + $2 } END { print seconds }')
	apart=$(ktau report --json 2>errors | jq --argjson known "$known" '.threads |
		((map(.regions[0].events.user.excl_ns) | add) - $known * 1e9 | fabs) * 100 /
		((map(.end_ns) | max) - (map(.start_ns) | min))')
	if awk "BEGIN { exit !($apart >= $worst) }"; then
		worst=$apart name=$stressor
	fi
	sum=$(calc "$sum + $apart") count=$((count + 1))
done
row "user apart, mean of $count (%)" "$(calc "$sum / $count")" "" "" -
row "user apart, worst: $name (%)" "$worst" "" "" "<=5"
