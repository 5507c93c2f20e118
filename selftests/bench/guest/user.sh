# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# How far the event user lies from the kernel's own user time, for stress-ng's stressors, in percent
# of the time that each ran. KTAU_BENCH_STRESSORS names others. Both sides take the whole process tree.
#
# The kernel's figure is that of a cgroup. Its figures for processes would not do: cputime_adjust()
# calls all of a process's time user time until a tick has found it in the kernel, and a short process
# sees no tick.

stressors=${KTAU_BENCH_STRESSORS:-cpu get null fault sigsegv sigfpe signal pipe futex fork mmap open
	memfd yield timer sock io-uring seccomp ptrace userfaultfd}
group=/sys/fs/cgroup/ktau-bench

worst=0 sum=0 count=0
for stressor in $stressors; do
	rm -rf ktau.out
	mkdir $group
	ktau run -q -- bash -c "echo 0 >$group/cgroup.procs; exec stress-ng -q --$stressor 1 -t 2 --temp-path ." \
		>output 2>errors || die "$stressor failed: $(<errors)"
	known=$(awk '$1 == "user_usec" { print $2 / 1e6 }' $group/cpu.stat)
	rmdir $group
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
