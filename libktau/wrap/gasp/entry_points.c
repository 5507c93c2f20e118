// SPDX-License-Identifier: MIT
/* The five functions that a UPC runtime calls. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "wrap/gasp/context.h"

/* The last tags of the user range are those of the dump's own events. */
#define RESERVED_TAGS	4

const char *ktau_gasp_getenv(const char *name)
{
	const char *value = NULL;

	if (!secure_getenv(name) && getenv(name))
		return NULL;	/* the program is set-id */
	if (gaspu_getenv)
		gaspu_getenv(name, &value);
	return value ?: getenv(name);
}

/* Nothing that gasp_init() is given says which runtime calls it. */
static struct gasp_numbering choose_numbering(void)
{
	struct gasp_numbering numbering = ktau_gasp_gnu;
	char name[16];
	int version = 0;

	if (sscanf(ktau_gasp_getenv("KTAU_GASP_TAGS") ?: "", "%15s", name) == 1) {
		if (!strcasecmp(name, "berkeley"))
			return ktau_gasp_berkeley;
		if (!strcasecmp(name, "gnu") || !strcasecmp(name, "clang"))
			return ktau_gasp_gnu;
		fputs("ktau: KTAU_GASP_TAGS must be berkeley, gnu or clang; ignoring it\n", stderr);
	}
	if (ktau_gasp_native)
		return *ktau_gasp_native;
	if (gaspu_version)
		gaspu_version(&version);
	if (version >= GASP_BERKELEY_FIRST) {
		numbering = ktau_gasp_berkeley;
		numbering.version = version;
	}
	return numbering;
}

/* A process that holds several UPC threads takes the lowest of their numbers. */
static void set_rank(int thread)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int lowest = -1;

	pthread_mutex_lock(&lock);
	if (lowest < 0 || thread < lowest) {
		lowest = thread;
		ktau_set_rank(thread);
	}
	pthread_mutex_unlock(&lock);
}

static bool was_called;

/* A runtime may have empty entry points of its own, which win over those of a preloaded library. */
__attribute__((destructor)) static void check_called(void)
{
	if (!uatomic_read(&was_called) && strstr(getenv("LD_PRELOAD") ?: "", "libktau-gasp"))
		ktau_lose("no_gasp", 1);
}

/* Without memory the context is NULL, and every call with it does nothing. */
struct gasp_context *gasp_init(enum gasp_model model, int *argc, char ***argv)
{
	int saved_errno = errno;
	struct gasp_context *context;

	uatomic_set(&was_called, true);
	ktau_own_begin();
	context = calloc(1, sizeof(*context));
	if (context) {
		context->numbering = choose_numbering();
		context->threads = 1;
		context->on = true;
		context->scratch = open_memstream(&context->scratch_text, &context->scratch_bytes);
		if (gaspu_init) {
			gaspu_init(&context->thread, &context->threads);
			set_rank(context->thread);
		}
		ktau_gasp_dump_open(context, argc && argv && *argv ? *argc : 0,
				    argv ? *argv : NULL);
	} else {
		ktau_lose("gasp_threads", 1);
	}
	ktau_own_end();
	errno = saved_errno;
	return context;
}

static void identify(const struct gasp_context *context, struct gasp_notice *notice)
{
	const struct gasp_event *event;

	for (int i = 0; notice->tag && i < NR_EVENTS && notice->event < 0; i++)
		if (context->numbering.tags[i] == notice->tag)
			notice->event = i;
	if (notice->event < 0)
		return;

	event = &ktau_gasp_events[notice->event];
	notice->name = event->name;
	notice->kinds = notice->type == GASP_END ? event->end_args : event->args;
	if (notice->event == EVENT_BUPC_STATIC_SHARED &&
	    context->numbering.version < GASP_BERKELEY_VERSION)
		notice->kinds = "ZZPp";
}

static void describe(const struct gasp_context *context, struct gasp_notice *notice,
		     char text[KTAU_MARK_MAX + 1], va_list args)
{
	unsigned int user = notice->tag - context->numbering.first_user;

	if (user < context->nr_user_events) {
		notice->name = context->user_events[user].name;
		notice->text = text;
		if (vsnprintf(text, KTAU_MARK_MAX + 1, context->user_events[user].format, args) < 0)
			*text = '\0';
	} else {
		ktau_gasp_take_args(notice, args);
	}
}

/* The dump's lines lie outside the regions, which they would otherwise lengthen. */
static void measure(struct gasp_context *context, struct gasp_notice *notice)
{
	if (notice->type == GASP_END)
		ktau_gasp_record_end(context, notice);
	ktau_gasp_dump_event(context, notice);
	if (notice->type == GASP_START)
		ktau_gasp_record_start(context, notice);
	else if (notice->type == GASP_ATOMIC)
		ktau_gasp_record_atomic(context, notice);
}

/* These count while measurement is off too, so that all threads pass the same barriers. */
static void handle_exit(struct gasp_context *context, const struct gasp_notice *notice)
{
	if (notice->event == EVENT_UPC_COLLECTIVE_EXIT && notice->type != GASP_START &&
	    !context->finished) {
		ktau_gasp_dump_close(context);
		context->finished = true;
		context->on = false;
	} else if (notice->event == EVENT_UPC_NONCOLLECTIVE_EXIT) {
		ktau_gasp_dump_flush(context);
		ktau_flush();
	}
}

void gasp_event_notifyVA(struct gasp_context *context, unsigned int tag, enum gasp_type type,
			 const char *file, int line, int column, va_list args)
{
	struct gasp_notice notice = {
		.tag = tag, .type = type, .file = file, .line = line, .column = column,
		.name = "<unknown tag>", .event = -1, .kinds = "",
	};
	char text[KTAU_MARK_MAX + 1];
	int saved_errno = errno;

	if (!context || context->busy ||
	    (!context->dump.wanted && !(ktau_status() & KTAU_STATUS_RECORDS)))
		return;

	context->busy = true;
	identify(context, &notice);
	if (context->on)
		describe(context, &notice, text, args);
	measure(context, &notice);
	handle_exit(context, &notice);
	context->busy = false;
	errno = saved_errno;
}

void gasp_event_notify(struct gasp_context *context, unsigned int tag, enum gasp_type type,
		       const char *file, int line, int column, ...)
{
	va_list args;

	va_start(args, column);
	gasp_event_notifyVA(context, tag, type, file, line, column, args);
	va_end(args);
}

int gasp_control(struct gasp_context *context, int on)
{
	int saved_errno = errno;

	if (!context || context->on == !!on)
		return context && context->on;

	context->on = on;
	ktau_gasp_dump_control(context);
	errno = saved_errno;
	return !on;
}

static unsigned int add_user_event(struct gasp_context *context, const char *name,
				   const char *format)
{
	const struct gasp_numbering *numbering = &context->numbering;
	unsigned int count = context->nr_user_events;
	struct gasp_user_event *events;

	if (numbering->first_user + count + RESERVED_TAGS > numbering->last_user)
		return 0;
	events = reallocarray(context->user_events, count + 1, sizeof(*events));
	if (!events)
		return 0;

	context->user_events = events;
	events[count] = (struct gasp_user_event){ strdup(name), strdup(format) };
	if (events[count].name && events[count].format)
		return numbering->first_user + context->nr_user_events++;
	free(events[count].name);
	free(events[count].format);
	return 0;
}

unsigned int gasp_create_event(struct gasp_context *context, const char *name, const char *format)
{
	int saved_errno = errno;
	unsigned int tag;

	if (!context)
		return 0;

	ktau_own_begin();
	tag = add_user_event(context, name ?: "USER_EVENT", format ?: "");
	if (!tag && !context->user_events_full) {
		context->user_events_full = true;
		fprintf(stderr, "ktau: UPC thread %d has no room for more than %u user events; create each only once\n",
			context->thread, context->nr_user_events);
	}
	ktau_own_end();

	if (tag)
		ktau_gasp_dump_create(context, name, format, tag);
	else
		ktau_lose("gasp_user_events", 1);
	errno = saved_errno;
	return tag;
}
