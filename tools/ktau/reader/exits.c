// SPDX-License-Identifier: MIT
/*
 * Whether all figures of each process were written out. A child that a signal ends leaves the
 * recording complete if they were. If the program itself or a rank is killed, the run was cut short.
 */
#include <string.h>
#include <sys/wait.h>

#include "internal.h"

#define MAX_NOTES	5

/* The causes of loss that mean that a thread was not written out. */
static const char *const whole_losses[] = { "totals", REC_LOST_PROFILES, "arenas" };

/* A file that names no leader cannot tell the program from its children. */
static bool is_child(const struct rd_process *p)
{
	return p->rank < 0 && (p->source->leader ? p->pid != p->source->leader : p->source->attached);
}

/* Where no leader is named, only a collector has ended the file of a process that was killed. */
static bool is_whole(const struct rd_process *p)
{
	return !p->id || rd_image_of(p)->state != REC_PROCESS_RUNNING ||
	       (p->source->ended && !p->source->leader);
}

static const char *what_is_kept(const struct rd_process *p)
{
	return is_whole(p) ? "; its figures are whole up to then" : "; its regions may lack their end";
}

/* @signal is 0 if it is not known. SIGPIPE is how a pipeline ends, and is not worth a note. */
static void report_death(struct rd_recording *rec, const struct rd_process *p, int signal)
{
	g_autofree char *by = signal ? g_strdup_printf(" by signal %d (%s)", signal,
						       strsignal(signal)) : NULL;
	g_autofree char *text = g_strdup_printf("%s[%u] was killed%s%s", p->program, p->pid,
						by ?: "", what_is_kept(p));

	if (!is_child(p) || !is_whole(p))
		rd_problem(rec, "%s", text);
	else if (signal != SIGPIPE && rec->nr_notes++ < MAX_NOTES)
		g_ptr_array_add(rec->notes, g_steal_pointer(&text));
}

/* Returns whether it has said all that there is to say of the process. */
static bool check_thread(struct rd_recording *rec, const struct rd_thread_priv *priv)
{
	const struct rd_process *p = priv->thread.process;
	const struct rd_image *image = rd_image_of(p);
	int signal = WTERMSIG(priv->status);

	if (!priv->snapshot.size || priv->state == KTAU_THREAD_EXECED ||
	    priv->state == KTAU_THREAD_RENEWED)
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
			report_death(rec, p, signal);
		return signal;
	}

	/* A process that writes for itself has to do so while it still runs. */
	if (priv->snapshot.source->attached || image->state != REC_PROCESS_RUNNING)
		return false;
	rd_problem(rec, "%s[%u] was still running when %s", p->program, p->pid,
		   priv->snapshot.source->ended ? "the recording ended" : "it was last written out");
	return true;
}

/* For a process whose end the kernel did not report. */
static void check_gone(struct rd_recording *rec, const struct rd_process *p)
{
	if (p->pid != p->source->leader || !p->source->leader_exited)
		report_death(rec, p, 0);
}

static void check_process(struct rd_recording *rec, const struct rd_process *p)
{
	const struct rd_image *image = rd_image_of(p);
	bool execed = false, has_kernel = false;
	const struct rd_thread_priv *priv;

	rd_for_each(priv, p->threads) {
		if (check_thread(rec, priv))
			return;
		execed |= priv->state == KTAU_THREAD_EXECED;
		has_kernel |= priv->snapshot.size;
	}
	if (!p->id)
		return;
	if (!image->described)
		rd_problem(rec, "the region names of %s[%u] are missing", p->program, p->pid);
	else if (image->state == REC_PROCESS_GONE && !has_kernel)
		check_gone(rec, p);
	else if (image->state == REC_PROCESS_RUNNING && !p->source->attached &&
		 !(execed && p->source->ended))
		rd_problem(rec, "%s[%u] had not ended when it was last written out", p->program,
			   p->pid);
}

static bool has_loss(struct rd_reader *r, const char *cause)
{
	return g_hash_table_contains(r->losses, rd_intern(&r->rec, cause));
}

void rd_check_exits(struct rd_reader *r)
{
	const struct rd_process *p;

	rd_for_each(p, r->rec.processes)
		check_process(&r->rec, p);
	for (size_t i = 0; i < G_N_ELEMENTS(whole_losses); i++) {
		if (has_loss(r, whole_losses[i]))
			rd_problem(&r->rec, "the totals of some threads were lost (%s)",
				   whole_losses[i]);
	}
	if (has_loss(r, REC_LOST_WRITES))
		rd_problem(&r->rec, "a file system reported an error at the close of a file, which may lack data");
}
