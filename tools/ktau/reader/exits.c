// SPDX-License-Identifier: MIT
/* Whether each process ended normally and was written out. */
#include <string.h>
#include <sys/wait.h>

#include "internal.h"

/* The causes of loss that mean that a thread was not written out. */
static const char *const whole_losses[] = { "totals", REC_LOST_PROFILES, "arenas" };

/* Only a collector ends the file of a process that is killed. */
static const char *what_is_kept(const struct rd_process *p)
{
	return !p->id || p->source->ended ? "; its figures are whole up to then" :
					    "; its regions may lack their end";
}

/* Returns whether it reported a problem. */
static bool check_thread(struct rd_recording *rec, const struct rd_thread_priv *priv)
{
	const struct rd_process *p = priv->thread.process;
	const struct rd_image *image = rd_image_of(p);
	int signal = WTERMSIG(priv->status);

	if (!priv->snapshot.size || priv->state == KTAU_THREAD_EXECED)
		return false;
	if (priv->state == KTAU_THREAD_PRIVILEGED) {
		rd_problem(
			rec,
			"%s[%u] ran a program that gained privilege, which ended its measurement",
			p->program, p->pid);
		return true;
	}
	if (priv->state == KTAU_THREAD_EXITED) {
		if (signal)
			rd_problem(rec, "%s[%u] was killed by signal %d (%s)%s", p->program, p->pid,
				   signal, strsignal(signal), what_is_kept(p));
		return signal;
	}

	/* A process that writes for itself has to do so while it still runs. */
	if (priv->snapshot.source->attached || image->state != REC_PROCESS_RUNNING)
		return false;
	rd_problem(rec, "%s[%u] was still running when the recording ended", p->program, p->pid);
	return true;
}

static void check_process(struct rd_recording *rec, const struct rd_process *p)
{
	const struct rd_image *image = rd_image_of(p);
	const struct rd_thread_priv *priv;
	bool execed = false;

	rd_for_each(priv, p->threads) {
		if (check_thread(rec, priv))
			return;
		execed |= priv->state == KTAU_THREAD_EXECED;
	}
	if (p->id && !image->described)
		rd_problem(rec, "the region names of %s[%u] are missing", p->program, p->pid);
	else if (p->id && image->state == REC_PROCESS_QUIT)
		rd_problem(rec,
			   "%s[%u] skipped its exit handlers with _exit(); its figures are whole",
			   p->program, p->pid);
	else if (p->id && image->state == REC_PROCESS_RUNNING && !p->source->attached &&
		 !(execed && p->source->ended))
		rd_problem(rec, "%s[%u] was killed, or outlived the recording%s", p->program,
			   p->pid, what_is_kept(p));
}

void rd_check_exits(struct rd_reader *r)
{
	const struct rd_process *p;

	rd_for_each(p, r->rec.processes)
		check_process(&r->rec, p);
	for (size_t i = 0; i < G_N_ELEMENTS(whole_losses); i++) {
		if (g_hash_table_contains(r->losses, rd_intern(&r->rec, whole_losses[i])))
			rd_problem(&r->rec, "the totals of some threads were lost (%s)",
				   whole_losses[i]);
	}
}
