/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of waits and interrupts. */
#ifndef KTAU_EVENT_H
#define KTAU_EVENT_H

#include <linux/interrupt.h>

#include "history.h"

/* throttle.c: when a cgroup's CPU quota was spent. It is hooked with the tracepoints. */
struct ktau_throttle {
	u64 start_ns;
	u64 end_ns;	/* U64_MAX while it lasts */
	u32 serial;	/* of the cgroup's css */
};

/* No cgroup has been throttled on the CPU since then. */
DECLARE_PER_CPU(u64, ktau_throttled_until);

#ifdef CONFIG_CFS_BANDWIDTH
int ktau_throttle_init(void);
void ktau_throttle_exit(void);
int ktau_throttle_rehook(void);
void ktau_throttle_unhook(void);
void ktau_throttle_search(struct task_struct *task, int cpu, u64 from, struct ktau_throttle *first);
#else
static inline int ktau_throttle_init(void) { return 0; }
static inline void ktau_throttle_exit(void) {}
static inline int ktau_throttle_rehook(void) { return 0; }
static inline void ktau_throttle_unhook(void) {}
static inline void ktau_throttle_search(struct task_struct *task, int cpu, u64 from,
					struct ktau_throttle *first) {}
#endif

/* queue.c: the events runnable, preempted and throttled. */
void ktau_queue_enter_slow(const struct ktau_task *t, struct ktau_account *a, int cpu, u64 now);
void ktau_queue_blame(struct ktau_account *a, const struct ktau_who *who, u64 ns);
void ktau_queue_catch_up(const struct ktau_task *t, struct ktau_account *a, int cpu, u64 now);
void ktau_queue_leave(struct ktau_account *a, u64 now);

static __always_inline bool ktau_cpu_throttled_since(int cpu, u64 from)
{
	return unlikely(READ_ONCE(per_cpu(ktau_throttled_until, cpu)) > from);
}

static __always_inline bool ktau_this_cpu_throttled_since(u64 from)
{
	return unlikely(this_cpu_read(ktau_throttled_until) > from);
}

/* Begin to wait for @cpu. @event is runnable or preempted. */
static __always_inline void ktau_queue_enter(const struct ktau_task *t, struct ktau_account *a,
					     u32 event, int cpu, u64 now)
{
	a->queued.event = event;
	if (ktau_cpu_throttled_since(cpu, now))
		ktau_queue_enter_slow(t, a, cpu, now);
	else
		ktau_account_enter_wait(a, event, cpu, now);
}

/* sites.c: the kernel function in which a task sleeps. */
#define KTAU_SITE_BYTES	52

int ktau_sites_init(void);
void ktau_sites_exit(void);
u32 ktau_site_find(struct task_struct *task, unsigned long *slot, u8 *reason);
const char *ktau_site_name(u32 site);

/* objects.c: what it sleeps on. A longer path is not kept. */
#define KTAU_PATH_BYTES	256

struct inode *ktau_fd_inode(struct task_struct *task, int fd);
u64 ktau_file_key(struct inode *inode);
u8 ktau_inode_reason(const struct inode *inode);
u64 ktau_path_key(u64 address, int fd, char text[KTAU_PATH_BYTES]);

/* sleep.c: why it sleeps. */
int ktau_sleep_init(void);
void ktau_sleep_identify(const struct ktau_task *t, struct ktau_account *a, unsigned long *slot);

/* requests.c: having the requests of an account served. */
void ktau_requests_note_registers(const struct ktau_task *t, struct ktau_account *a);
void ktau_requests_queue(struct ktau_task *t, struct ktau_account *a);
u64 ktau_requests_sample_waker(void);

/* sched.c: context switches, and the event blocked. */
void ktau_sched_block(struct ktau_task *t, struct ktau_account *a, unsigned long *slot, int cpu,
		      u64 now);
void ktau_sched_catch_up(struct ktau_task *t, struct ktau_account *a, u64 now);

void ktau_on_sched_switch(void *data, bool preempt,
			  KTAU_SWITCH_PARAMETERS(struct task_struct *prev, struct task_struct *next));
void ktau_on_sched_waking(void *data, struct task_struct *task);
void ktau_on_sched_migrate_task(void *data, struct task_struct *task, int cpu);

/* start.c: the start of an account. Both ways are called through ktau_task_call(). */
struct ktau_birth {
	u64 fork_ns;
	u64 run_ns;	/* when the thread first got a CPU */
	int cpu;	/* which */
};

void ktau_birth_note(struct ktau_birth *birth);
void ktau_start_attached(struct ktau_task *t, struct ktau_account *a, const struct ktau_account *before,
			 u64 now);
void ktau_start_forked(struct ktau_task *t, struct ktau_account *a, const struct ktau_birth *birth,
		       u64 now);

/* irq.c: the events irq and softirq, and which interrupt a CPU is serving. */
void ktau_irq_reset(int cpu);
bool ktau_irq_serves_current(void);

void ktau_on_irq_handler_entry(void *data, int irq, struct irqaction *action);
void ktau_on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result);
void ktau_on_softirq_raise(void *data, unsigned int nr);
void ktau_on_softirq_entry(void *data, unsigned int nr);
void ktau_on_softirq_exit(void *data, unsigned int nr);

/* For an interrupt of the CPU itself. @data is its struct ktau_who. */
void ktau_on_vector_entry(void *data, int vector);
void ktau_on_vector_exit(void *data, int vector);

/* vectors.c: interrupts of x86 that have no tracepoint. They are hooked with the tracepoints. */
#ifdef CONFIG_X86_64
int ktau_vectors_init(void);
int ktau_vectors_hook(void);
void ktau_vectors_unhook(void);
#else
static inline int ktau_vectors_init(void) { return 0; }
static inline int ktau_vectors_hook(void) { return 0; }
static inline void ktau_vectors_unhook(void) {}
#endif

#endif /* KTAU_EVENT_H */
