/* SPDX-License-Identifier: MIT */
/* The time of a call, split among a few causes that do not overlap. */
#ifndef KTAU_FORMAT_CAUSES_H
#define KTAU_FORMAT_CAUSES_H

#include <stdbool.h>

#include <ktau.h>
#include <linux/ktau.h>

enum wrap_cause {
	WRAP_SYSCALL,		/* on the CPU, in a system call */
	WRAP_FAULT,
	WRAP_IRQ,		/* hard or soft */
	WRAP_BLOCKED,
	WRAP_RUNNABLE,
	WRAP_PREEMPTED,		/* or throttled */
	WRAP_NR_CAUSES,
};

static inline const char *wrap_cause_name(enum wrap_cause cause)
{
	static const char *const names[WRAP_NR_CAUSES] = {
		"syscall", "fault", "irq", "blocked", "runnable", "preempted",
	};

	return names[cause];
}

/* The shares that wrap_causes() needs come first, and are no more than this. */
#define WRAP_SHARES	KTAU_EV_FIRST_SYSCALL

/* The time that was preempted or throttled. The cell of the second is not the same everywhere. */
static inline uint64_t wrap_pushed_off_ns(const struct ktau_reading gain[KTAU_EV_FIRST_SYSCALL])
{
	uint64_t others = gain[KTAU_EV_BLOCKED].excl_ns + gain[KTAU_EV_RUNNABLE].excl_ns;

	return gain[KTAU_EV_SUM_SCHEDULE].excl_ns > others ?
	       gain[KTAU_EV_SUM_SCHEDULE].excl_ns - others : gain[KTAU_EV_PREEMPTED].excl_ns;
}

/* From the @count that libktau returned with room for WRAP_SHARES @shares. */
static inline void wrap_causes(const struct ktau_share *shares, size_t count,
			       uint64_t cause_ns[WRAP_NR_CAUSES])
{
	struct ktau_reading gain[KTAU_EV_FIRST_SYSCALL] = { 0 };
	uint64_t elsewhere;

	for (size_t i = 0; i < count && i < WRAP_SHARES; i++)
		if (shares[i].cell < KTAU_EV_FIRST_SYSCALL)
			gain[shares[i].cell] = shares[i].gain;

	cause_ns[WRAP_FAULT] = gain[KTAU_EV_FAULT].excl_ns;
	cause_ns[WRAP_IRQ] = gain[KTAU_EV_IRQ].excl_ns + gain[KTAU_EV_SOFTIRQ].excl_ns;
	cause_ns[WRAP_BLOCKED] = gain[KTAU_EV_BLOCKED].excl_ns;
	cause_ns[WRAP_RUNNABLE] = gain[KTAU_EV_RUNNABLE].excl_ns;
	cause_ns[WRAP_PREEMPTED] = wrap_pushed_off_ns(gain);

	/* From the sum, which also holds the kernel functions that were selected. */
	elsewhere = cause_ns[WRAP_FAULT] + cause_ns[WRAP_IRQ];
	cause_ns[WRAP_SYSCALL] = gain[KTAU_EV_SUM_KERNEL].excl_ns > elsewhere ?
				 gain[KTAU_EV_SUM_KERNEL].excl_ns - elsewhere : 0;
}

/*
 * The share of the @kernel_ns in a wait of @whole_ns that falls into its first @early_ns. Only
 * totals are known. A thread that has @slept spun first.
 */
static inline double ktau_early_share(double early_ns, double whole_ns, double kernel_ns, bool slept)
{
	double user_ns = whole_ns > kernel_ns ? whole_ns - kernel_ns : 0;

	if (early_ns >= whole_ns)
		return 1;
	if (!slept)
		return early_ns / whole_ns;
	return early_ns > user_ns ? (early_ns - user_ns) / kernel_ns : 0;
}

#endif /* KTAU_FORMAT_CAUSES_H */
