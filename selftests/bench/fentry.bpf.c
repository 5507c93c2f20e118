// SPDX-License-Identifier: GPL-2.0
/*
 * The cheapest way to time a function with BPF. It does not tell threads apart and uses no atomics,
 * so any real tool costs more. The loader chooses the function.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "fentry.h"

char LICENSE[] SEC("license") = "GPL";

/* libbpf keeps globals in a mappable array, which the programs reach with no lookup. */
struct fentry_counter counter;

SEC("fentry")
int enter(void *context)
{
	counter.start_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("fexit")
int leave(void *context)
{
	counter.total_ns += bpf_ktime_get_ns() - counter.start_ns;
	counter.calls++;
	return 0;
}
