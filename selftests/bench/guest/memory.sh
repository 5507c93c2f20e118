# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What each of 1,000 live threads takes from the machine, beyond what it takes unmeasured.

# settle: give back what dead threads hold, or the next ones would get it for nothing.
settle()
{
	sleep 5
	echo 2 >/proc/sys/vm/drop_caches
}

threads 1 >/dev/null
settle
threads 1000 >output
kernel=$(field kernel) user=$(field user)
settle
ktau run -- threads 1000 >output 2>errors
saw KTAU "$(sed -n 's/^region: \([0-9]*\) calls.*/\1/p' errors)" 1000
row "Memory a thread, kernel (KiB)" "$(calc "$(field kernel) - $kernel")" "" "" "<=96"
row "Memory a thread, user space (KiB)" "$(calc "$(field user) - $user")" "" "" "<=128"
