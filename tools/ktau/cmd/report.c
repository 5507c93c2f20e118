// SPDX-License-Identifier: MIT
/* ktau report: the command line. */
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "report/report.h"
#include "util/util.h"
#include "when.h"

#define ANY	G_MININT

struct choices {
	gboolean json, tree, io, html, all;
	gboolean waits, syscalls, threads, processes, regions, ranks, episodes;
	char *region;
	int thread, rank;
	bool io_expected;
	struct range range;
};

static unsigned int sections_of(const struct choices *c)
{
	return c->waits * REPORT_WAITS | c->syscalls * REPORT_SYSCALLS | c->threads * REPORT_THREADS |
	       c->processes * REPORT_PROCESSES | c->regions * REPORT_REGIONS | c->ranks * REPORT_RANKS |
	       c->episodes * REPORT_EPISODES;
}

static GPtrArray *choose_threads(const struct rd_recording *rec, const struct choices *c, bool absent_too)
{
	GPtrArray *threads = g_ptr_array_new();
	struct rd_thread *thread;

	rd_for_each(thread, rec->threads) {
		if ((absent_too || !thread->absent) && (c->thread == ANY || (int)thread->tid == c->thread) &&
		    (c->rank == ANY || thread->process->rank == c->rank))
			g_ptr_array_add(threads, thread);
	}
	return threads;
}

/* A directory of runs may get a newer one, so the run itself is named. The list ends with a NULL. */
static char **repeat_arguments(const struct rd_recording *rec, char *const *paths, const struct choices *c)
{
	GPtrArray *words = g_ptr_array_new(), *names = g_ptr_array_new();
	const struct rd_run *run;
	const char *name;

	if (c->all)
		g_ptr_array_add(words, g_strdup("--all"));
	if (c->thread != ANY)
		g_ptr_array_add(words, g_strdup_printf("--thread=%d", c->thread));
	if (c->rank != ANY)
		g_ptr_array_add(words, g_strdup_printf("--rank=%d", c->rank));
	for (; *paths; paths++) {
		name = *paths;
		rd_for_each(run, rec->runs)
			name = g_strcmp0(run->chosen_from, *paths) ? name : run->directory;
		g_ptr_array_add(names, (void *)name);
	}
	if (!names->len)
		g_ptr_array_add(names, (void *)((struct rd_run *)rec->runs->pdata[0])->directory);
	rd_for_each(name, names)
		g_ptr_array_add(words, g_strconcat(*name == '-' ? "./" : "", name, NULL));
	g_ptr_array_unref(names);
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}

static struct episodes *find_episodes(struct rd_recording *rec, const struct choices *c)
{
	g_autoptr(GPtrArray) threads = choose_threads(rec, c, true);

	return episodes_find(rec, threads);
}

static int print_text(struct report *r, const struct choices *c)
{
	const struct rd_region *region;
	bool found = !r->region_glob;

	r->summary = summary_new(r->rec, r->threads, c->tree, progress_profiles);
	rd_for_each(region, r->summary->regions)
		found |= report_wants(r, region->name);
	if (found && c->html)
		report_html(r);
	else if (found && c->tree)
		report_tree(r);
	else if (found && c->io)
		report_io_alone(r);
	else if (found)
		report_text(r);
	summary_free(r->summary);
	if (!found && stretch_lacks_regions(r->rec))
		return tool_error("regions are not kept by interval; leave out --since and --until");
	return found ? 0 : tool_error("no region matches '%s'; --all lists them", r->region_glob);
}

static int report(FILE *out, char *const *paths, const struct choices *c)
{
	struct report r = {
		.out = out, .rec = input_open(paths), .region_glob = c->region, .all = c->all,
		.sections = sections_of(c), .io_expected = c->io_expected,
	};
	g_autoptr(GPtrArray) threads = NULL;
	g_autoptr(GPtrArray) findings = NULL;
	struct episodes *episodes = NULL;
	struct openmp *openmp;
	g_auto(GStrv) arguments = NULL;
	struct job *job = NULL;
	int status = 0;

	if (!r.rec)
		return EXIT_FAILURE;
	if (range_choose(r.rec, &c->range, &r.fit)) {
		rd_close(r.rec);
		return EXIT_FAILURE;
	}
	threads = choose_threads(r.rec, c, false);
	r.threads = threads;
	arguments = repeat_arguments(r.rec, paths, c);
	r.arguments = (const char *const *)arguments;
	if (c->thread == ANY && c->rank == ANY && !c->tree && (!c->io || c->json))
		job = job_analyse(r.rec);
	r.job = job;
	openmp = openmp_analyse(r.rec, threads);
	r.openmp = openmp;
	if (c->json || c->html || !(c->tree || c->io || c->region || r.sections))
		findings = findings_find(r.rec, threads, job);
	r.findings = findings;
	if (findings || c->episodes)
		episodes = find_episodes(r.rec, c);
	r.episodes = episodes;
	if (job && !c->json && !c->all)
		job_drop_idle_threads(job, threads);
	if (!threads->len && (c->thread != ANY || c->rank != ANY)) {
		status = tool_error("the %s has no such thread or rank; --all lists them",
				    r.rec->partial ? "stretch" : "recording");
	} else if (c->io && r.rec->partial) {
		status = tool_error("I/O by file is not kept by interval; try --waits, or leave out --since and --until");
	} else if (c->json) {
		input_name_runs(r.rec);
		report_json(&r);
	} else {
		status = print_text(&r, c);
	}
	episodes_free(episodes);
	openmp_free(openmp);
	job_free(job);
	rd_close(r.rec);
	return status;
}

int report_run(FILE *out, const char *directory, bool io_expected)
{
	return report(out, (char *[]){ (char *)directory, NULL },
		      &(struct choices){ .thread = ANY, .rank = ANY, .io_expected = io_expected });
}

int cmd_report(int argc, char **argv)
{
	struct choices c = { .thread = ANY, .rank = ANY };
	g_autofree char *since = NULL;
	g_autofree char *until = NULL;
	const GOptionEntry options[] = {
		{ "episodes", 0, 0, G_OPTION_ARG_NONE, &c.episodes,
		  "Show the stretches that stand out", NULL },
		{ "waits", 0, 0, G_OPTION_ARG_NONE, &c.waits,
		  "Show the waits, culprits and stalls", NULL },
		{ "syscalls", 0, 0, G_OPTION_ARG_NONE, &c.syscalls,
		  "Show the system calls and kernel functions", NULL },
		{ "threads", 0, 0, G_OPTION_ARG_NONE, &c.threads, "Show the threads", NULL },
		{ "processes", 0, 0, G_OPTION_ARG_NONE, &c.processes,
		  "Show the tree of processes, with their arguments", NULL },
		{ "regions", 0, 0, G_OPTION_ARG_NONE, &c.regions,
		  "Show each program and region, and their values", NULL },
		{ "ranks", 0, 0, G_OPTION_ARG_NONE, &c.ranks, "Compare the ranks of a job", NULL },
		{ "json", 'j', 0, G_OPTION_ARG_NONE, &c.json, "Print it all as JSON", NULL },
		{ "tree", 0, 0, G_OPTION_ARG_NONE, &c.tree,
		  "Show regions and kernel call paths as one tree", NULL },
		{ "io", 0, 0, G_OPTION_ARG_NONE, &c.io, "Show only the I/O, by file", NULL },
		{ "html", 0, 0, G_OPTION_ARG_NONE, &c.html,
		  "Print one self-contained web page", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &c.all, "Leave no section and no row out", NULL },
		{ "region", 'r', 0, G_OPTION_ARG_FILENAME, &c.region,
		  "Only these regions", "GLOB" },
		{ "thread", 't', 0, G_OPTION_ARG_INT, &c.thread, "Only this thread", "TID" },
		{ "rank", 0, 0, G_OPTION_ARG_INT, &c.rank, "Only this rank", "N" },
		RANGE_OPTIONS(&since, &until),
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "[DIR...]",
		.summary = "Name the main causes of a run's time, and show where it went.\n"
			   "DIR is a run, or means its newest run; by default $KTAU_DIR.\n"
			   "Several runs are merged.",
		.example = "  ktau report\n  ktau report --since 03:12 --until 03:15\n"
			   "  ktau report --tree --region solve ktau.out/first",
		.options = options,
	};
	int status;

	tool_parse(&syntax, argc, argv);
	if (c.json + c.tree + c.html > 1)
		status = tool_usage("give only one of --json, --tree and --html");
	else if (sections_of(&c) && (c.json || c.tree || c.html || c.io))
		status = tool_usage("--json, --tree, --html and --io have no sections to choose from");
	else if (c.html && isatty(STDOUT_FILENO))
		status = tool_usage("send the page to a file: ktau report --html >report.html");
	else if (c.io && (c.tree || c.html || c.region))
		status = tool_usage(
			"--io goes by file, and cannot be given with --tree, --html or --region");
	else
		status = range_parse(&c.range, since, until, argv + 1) ?: report(stdout, argv + 1, &c);
	g_free(c.region);
	return status;
}
