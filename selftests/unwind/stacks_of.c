// SPDX-License-Identifier: GPL-2.0
/*
 * stacks_of [-e] [-i] [-c COMMAND] PROGRAM [ARGUMENT...]
 *
 * Runs PROGRAM until it has printed a line and all its threads sleep. Then it samples each thread,
 * ends the program under -e, runs COMMAND with the program's pid in $PID, and unwinds. It prints a
 * line for each thread: the futex in braces, and the frames, with a * after those of libraries.
 * Under -i it is impatient with a server that sleeps. A last line counts the tables that were banned.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/stacks.h"
#include "sampler.h"

static pid_t start(char **argv)
{
	g_autoptr(GError) error = NULL;
	char byte = 0;
	int output;
	pid_t pid;

	if (!g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH,
				      NULL, NULL, &pid, NULL, &output, NULL, &error))
		errx(1, "%s", error->message);
	while (byte != '\n') {
		if (read(output, &byte, 1) != 1)
			errx(1, "%s printed no line", argv[0]);
	}
	return pid;
}

/* The ids of the threads if all of them sleep, else NULL. */
static GArray *sleeping_threads(pid_t pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GDir) list = g_dir_open(directory, 0, NULL);
	const char *name;

	while ((name = g_dir_read_name(list))) {
		g_autofree char *path = g_build_filename(directory, name, "stat", NULL), *text = NULL;

		if (!g_file_get_contents(path, &text, NULL, NULL))
			return NULL;
		if (!strstr(text, ") S "))
			return NULL;
		g_array_append_vals(tids, &(pid_t){ atoi(name) }, 1);
	}
	return g_steal_pointer(&tids);
}

static void print_sample(const struct rd_sample *sample)
{
	printf("{%s}", sample->symbol ?: "");
	for (const struct rd_stack *frame = sample->stack; frame; frame = frame->caller) {
		printf(" %s%s", frame->function, frame->library ? "*" : "");
		if (frame->file)
			printf(" (%s:%u)", frame->file, frame->line);
		putchar(';');
	}
	putchar('\n');
}

/* Tick at once while the server sleeps, until the first sample has been written. */
static void hurry(struct scratch_recording *r)
{
	uint64_t size = r->writer.size;

	unwinder_end_round(r->unwinder, true);
	unwinder_flush(r->unwinder);
	while (r->writer.size == size) {
		g_autoptr(GArray) asleep = find_server() ? sleeping_threads(find_server()) : NULL;

		if (asleep)
			unwinder_tick(r->unwinder);
		g_main_context_iteration(NULL, FALSE);
		usleep(1000);
	}
}

static void end_program(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) tids = NULL;
	g_autofree char *number = NULL;
	static struct scratch_recording r;
	const struct ktau_sample *sample;
	const char *command = NULL;
	bool end_first = false, impatient = false;
	int option;
	pid_t pid;

	while ((option = getopt(argc, argv, "+eic:")) > 0) {
		end_first |= option == 'e';
		impatient |= option == 'i';
		command = option == 'c' ? optarg : command;
	}
	pid = start(argv + optind);
	while (!(tids = sleeping_threads(pid))) {
		if (waitpid(pid, NULL, WNOHANG))
			errx(1, "the program has ended");
		usleep(1000);
	}
	for (unsigned int i = 0; i < tids->len; i++)
		g_ptr_array_add(samples, sample_of_thread(pid, g_array_index(tids, pid_t, i)));
	if (end_first)
		end_program(pid);
	number = g_strdup_printf("%d", pid);
	setenv("PID", number, 1);
	if (command && system(command))
		warnx("failed: %s", command);

	recording_start(&r);
	rd_for_each(sample, samples)
		unwinder_add_sample(r.unwinder, sample);
	if (impatient)
		hurry(&r);
	recording_finish(&r);
	if (!end_first)
		end_program(pid);
	rd_for_each(sample, samples) {
		g_autoptr(GArray) found = recording_samples(&r, sample->msg.container);

		if (found->len)
			print_sample(&g_array_index(found, struct rd_sample, 0));
		else
			puts("lost");
	}
	if (recording_lost(&r, REC_LOST_TABLES))
		printf("banned %d\n", (int)recording_lost(&r, REC_LOST_TABLES));
	recording_remove(&r);
	return 0;
}
