// SPDX-License-Identifier: GPL-2.0

#include <asm/irq_regs.h>

#include "event.h"

/* What a CPU is serving. Only that CPU touches it, with preemption off. */
struct ktau_irq_state {
	const struct ktau_who *irq;
	const struct ktau_who *softirq;
	struct ktau_who line;			/* the latest, named for its first handler */
	const struct irqaction *next_handler;	/* of that line; only ever compared */
	const struct task_struct *sender;	/* that has last raised NET_RX, or NULL; likewise */
};

static DEFINE_PER_CPU(struct ktau_irq_state, ktau_irq_state);

#define SOFTIRQ(nr, text_) \
	[nr] = { .kind = KTAU_CULPRIT_SOFTIRQ, .public = true, .id = (nr), .name.text = text_ }

static const struct ktau_who ktau_softirqs[NR_SOFTIRQS] = {
	SOFTIRQ(HI_SOFTIRQ, "HI"),
	SOFTIRQ(TIMER_SOFTIRQ, "TIMER"),
	SOFTIRQ(NET_TX_SOFTIRQ, "NET_TX"),
	SOFTIRQ(NET_RX_SOFTIRQ, "NET_RX"),
	SOFTIRQ(BLOCK_SOFTIRQ, "BLOCK"),
	SOFTIRQ(IRQ_POLL_SOFTIRQ, "IRQ_POLL"),
	SOFTIRQ(TASKLET_SOFTIRQ, "TASKLET"),
	SOFTIRQ(SCHED_SOFTIRQ, "SCHED"),
	SOFTIRQ(HRTIMER_SOFTIRQ, "HRTIMER"),
	SOFTIRQ(RCU_SOFTIRQ, "RCU"),
};

/* Forget entries whose exits came while the tracepoints were not hooked. */
void ktau_irq_reset(int cpu)
{
	per_cpu(ktau_irq_state, cpu) = (struct ktau_irq_state){};
}

static void ktau_who_from_line(struct ktau_who *who, int line, const char *name)
{
	size_t i;

	*who = (struct ktau_who){ .kind = KTAU_CULPRIT_IRQ, .public = true, .id = line };
	for (i = 0; name && name[i] && i < sizeof(who->name.text) - 1; i++)
		who->name.text[i] = name[i];
}

const struct ktau_who *ktau_irq_source(u32 event)
{
	const struct ktau_irq_state *s = raw_cpu_ptr(&ktau_irq_state);

	return (event == KTAU_EV_SOFTIRQ ? s->softirq : s->irq) ?: &ktau_unknown;
}

static void ktau_irq_enter_account(struct ktau_account *a, u32 event, u64 now)
{
	/* See ktau_start_syscall(). */
	if (a->top != a->frames && get_irq_regs() && user_mode(get_irq_regs()))
		ktau_account_drop_syscall(a, now);
	if (event == KTAU_EV_IRQ && a->plan->flags & KTAU_WATCH_STACKS && !a->hints->quiet &&
	    ktau_waits_request_running(a, now))
		ktau_requests_queue(raw_cpu_read(ktau_current), a);
	ktau_account_enter_interrupt(a, event, now);
	if (event == KTAU_EV_IRQ && a->top == a->outermost && ktau_account_profiles(a)) {
		a->profile.ticks.utime = current->utime;
		a->profile.ticks.stime = current->stime;
	}
}

/* If the interrupt was a tick, the kernel has just charged it to user or to system time. */
static void ktau_irq_count_tick(struct ktau_account *a)
{
	struct ktau_ticks *ticks = &a->profile.ticks;

	if (a->top != a->outermost || a->top->cell != KTAU_EV_IRQ || !ktau_account_profiles(a))
		return;
	/* The tool's own work counts as user, whatever it is. */
	if (current->utime != ticks->utime || (current->stime != ticks->stime && a->hints->quiet))
		ticks->user++;
	else if (current->stime != ticks->stime)
		ticks->entry++;
	if (ticks->user == U32_MAX || ticks->entry == U32_MAX) {
		ticks->user /= 2;
		ticks->entry /= 2;
	}
}

static void ktau_irq_leave_account(struct ktau_account *a, u32 event, const struct ktau_who *who,
				   bool counts, u64 now)
{
	ktau_irq_count_tick(a);
	ktau_account_leave_interrupt(a, event, who, counts, now);
}

static void ktau_irq_enter(u32 event)
{
	ktau_task_step(a, now, ktau_irq_enter_account(a, event, now));
}

static void ktau_irq_leave(u32 event, const struct ktau_who *who, bool counts)
{
	ktau_task_step(a, now, ktau_irq_leave_account(a, event, who, counts, now));
}

void ktau_on_irq_handler_entry(void *data, int irq, struct irqaction *action)
{
	struct ktau_irq_state *s = raw_cpu_ptr(&ktau_irq_state);

	if (in_nmi())
		return;
	if (s->next_handler != action || s->line.id != irq)
		ktau_who_from_line(&s->line, irq, action->name);
	s->irq = &s->line;
	ktau_irq_enter(KTAU_EV_IRQ);
}

/* A shared line's interrupt counts once, at its last handler, as in /proc/interrupts. */
void ktau_on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result)
{
	struct ktau_irq_state *s = raw_cpu_ptr(&ktau_irq_state);

	if (in_nmi())
		return;
	/* The handler of a cascade has served other lines meanwhile. */
	if (s->line.id != irq || !s->irq)
		ktau_who_from_line(&s->line, irq, action->name);
	s->next_handler = READ_ONCE(action->next);
	ktau_irq_leave(KTAU_EV_IRQ, &s->line, !s->next_handler);
	s->irq = NULL;
}

void ktau_on_vector_entry(void *data, int vector)
{
	raw_cpu_write(ktau_irq_state.irq, data);
	ktau_irq_enter(KTAU_EV_IRQ);
}

void ktau_on_vector_exit(void *data, int vector)
{
	ktau_irq_leave(KTAU_EV_IRQ, data, true);
	raw_cpu_write(ktau_irq_state.irq, NULL);
}

/* A packet to this machine is received in a softirq that its sender runs. */
void ktau_on_softirq_raise(void *data, unsigned int nr)
{
	if (nr == NET_RX_SOFTIRQ && (in_hardirq() || !in_serving_softirq()))
		raw_cpu_write(ktau_irq_state.sender, (in_task() ? current : NULL));
}

/* Whether the interrupt that the caller is in does the current task's own work. */
bool ktau_irq_serves_current(void)
{
	const struct ktau_irq_state *s = raw_cpu_ptr(&ktau_irq_state);

	return !in_hardirq() && s->softirq == &ktau_softirqs[NET_RX_SOFTIRQ] && s->sender == current;
}

void ktau_on_softirq_entry(void *data, unsigned int nr)
{
	raw_cpu_write(ktau_irq_state.softirq, &ktau_softirqs[nr]);
	ktau_irq_enter(KTAU_EV_SOFTIRQ);
}

void ktau_on_softirq_exit(void *data, unsigned int nr)
{
	ktau_irq_leave(KTAU_EV_SOFTIRQ, &ktau_softirqs[nr], true);
	raw_cpu_write(ktau_irq_state.softirq, NULL);
}
