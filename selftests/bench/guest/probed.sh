# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What timing one kernel function adds to each call of it. "ktau run" also keeps call paths.

fentry=$(cost fentry "$programs/fentry.bpf.o" "$function" "loop median getppid $calls")
saw libbpf "$(field calls)" "$calls"
bpftrace=$(cost bpftrace -c "$programs/loop median getppid $calls" -e "
	kprobe:$function /pid == cpid/ { @start[tid] = nsecs; }
	kretprobe:$function /@start[tid]/ {
		@ns = sum(nsecs - @start[tid]); @calls = count(); delete(@start[tid]);
	}")
saw bpftrace "$(field @calls:)" "$calls"

# rows HOW WITHOUT WITH
rows()
{
	row "Probed call, $1" "$(calc "$3 - $2")" "libbpf fentry" "$(calc "$fentry - $bare")" 3x
	row "" "$(calc "$3 - $2")" bpftrace "$(calc "$bpftrace - $bare")" 10x
	row "System call, $1" "$(calc "$2 - $bare")" "" "" -
}

without=$(cost loop median getppid "$calls" sys_getppid)
saw KTAU "$(field calls)" "$calls"
with=$(cost loop median getppid "$calls" "$function")
saw KTAU "$(field calls)" "$calls"
rows "counter API" "$without" "$with"

without=$(getppid_cost ktau run --)
recorded "$calls" .events.sys_getppid
with=$(getppid_cost ktau run -e "$function" --)
recorded "$calls" ".events.$function"
rows "ktau run" "$without" "$with"
