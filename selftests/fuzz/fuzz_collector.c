// SPDX-License-Identifier: GPL-2.0
/*
 * The input is all that others give the daemon and its collector: requests, messages, arenas, samples
 * and the unwinder's replies. Whatever they hold, the recording must open and add up.
 */
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <json.h>

#include "collector_steps.h"
#include "daemon/ktaud.h"
#include "fuzz.h"
#include "report/invariants.h"
#include "settings/settings.h"
#include "unwind/client.h"

#define ARENA_BYTES	(64 << 10)
#define MAX_CONNECTIONS	64
/* The sample that fits in an input may still have thousands of weights, each of one byte. */
#define MAX_FILE_BYTES	(8 << 20)

static struct session {
	struct recordings recordings;
	struct sockaddr_un address;	/* of the collector, once there is one */
	unsigned int nr_connections;
	char *arena;			/* the latest, or NULL */
	struct unwind_reply *reply;	/* or NULL */
	struct rec_writer writer;	/* for samples, since the daemon has no watch here */
	struct unwinder *unwinder;
} s;

bool __wrap_unwind_client_has_room(struct unwind_client *client)
{
	return true;
}

void __wrap_unwind_client_add(struct unwind_client *client, GByteArray *request, void *job)
{
	g_byte_array_unref(request);
	client->handler(client->context, job, s.reply);
}

static struct ktaud_request read_request(const char *data, size_t size)
{
	struct ktaud_request request = {};

	memcpy(&request, data, MIN(size, sizeof(request)));
	request.run[NAME_MAX] = '\0';
	request.pid = request.pid % 2 ? (uint32_t)getpid() : request.pid;
	return request;
}

static void register_program(const char *data, size_t size)
{
	const struct ktaud_request request = read_request(data, size);
	struct client_message message = {
		.sender = { getpid(), geteuid(), getegid() }, .data = &request, .size = sizeof(request),
		.fds = { memfd_create("texts", 0), socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0), -1 },
	};
	ssize_t texts = size - MIN(size, sizeof(request));

	s.address = (struct sockaddr_un){ AF_UNIX, "socket" };
	unlink(s.address.sun_path);
	g_assert(!bind(message.fds[1], (void *)&s.address, sizeof(s.address)) &&
		 !listen(message.fds[1], MAX_CONNECTIONS));
	g_assert(write(message.fds[0], ".", 2) == 2 &&
		 write(message.fds[0], data + size - texts, texts) == texts);
	recordings_add(&s.recordings, &message);
	close(message.fds[0]);
	close(message.fds[1]);
}

static void ask_status(const struct ktaud_request *request)
{
	struct json_object *status;
	struct json_writer *w;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	w = json_begin(out);
	recordings_describe(&s.recordings, request, w);
	json_end(w);
	fclose(out);
	status = json_tokener_parse(text);
	g_assert(status && g_utf8_validate(text, -1, NULL));
	json_object_put(status);
	free(text);
}

static void ask_daemon(const struct ktaud_request request)
{
	if (request.type == KTAUD_ON || request.type == KTAUD_OFF)
		recordings_switch(&s.recordings, &request, request.type == KTAUD_ON);
	else if (request.type == KTAUD_CLEAR)
		recordings_clear(&s.recordings, &request);
	else if (request.type == KTAUD_STATUS)
		ask_status(&request);
	else
		recordings_flush(&s.recordings, &request);
}

static void send_message(const void *data, size_t size, int fd)
{
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

	if (s.nr_connections++ < MAX_CONNECTIONS &&
	    !connect(connection, (void *)&s.address, sizeof(s.address)))
		ktau_channel_send(connection, data, size, &fd, fd >= 0);
	close(connection);
}

static void store(uint64_t offset, const void *data, size_t size)
{
	if (s.arena && offset < ARENA_BYTES)
		memcpy(s.arena + offset, data, MIN(size, ARENA_BYTES - offset));
}

static void add_arena(const char *data, size_t size)
{
	const struct ktau_handover handover = { .type = KTAU_HANDOVER_ARENA };
	int fd = memfd_create("arena", MFD_ALLOW_SEALING);

	g_assert(!ftruncate(fd, ARENA_BYTES) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	if (s.arena)
		munmap(s.arena, ARENA_BYTES);
	s.arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	store(0, data, size);
	send_message(&handover, sizeof(handover), fd);
	close(fd);
}

static void add_object(const void *object, size_t size)
{
	struct arena_head *head = (void *)s.arena;

	if (!head)
		return;
	store(ktau_arena_objects_offset(&(struct ktau_arena){ .identity = head->identity }) + head->used,
	      object, size);
	head->used += size;
}

/* The client has checked only the size of a reply. */
static void set_reply(const char *data, size_t size)
{
	g_clear_pointer(&s.reply, g_free);
	if (size < sizeof(*s.reply))
		return;
	s.reply = g_memdup(data, size);
	s.reply->size = size;
}

static void add_sample(const char *data, size_t size)
{
	struct ktau_sample *sample = g_memdup(data, size);
	static const struct ktau_run run = { .name = "samples", .dir = "." };
	const struct rec_origin origin = { &run, &(struct ktau_settings){}, .keep_open = true };

	if (!s.unwinder) {
		g_assert(!ktau_writer_open(&s.writer, &origin));
		s.unwinder = unwinder_new(&s.writer);
	}
	sample->msg.size = size;
	if (size >= sizeof(*sample))
		sample->pid = getpid();
	unwinder_add_sample(s.unwinder, sample);
	unwinder_end_round(s.unwinder, true);
	g_free(sample);
}

static void take_step(const struct rec_chunk *step, size_t whole)
{
	const char *data = (const char *)(step + 1);
	size_t size = whole - sizeof(*step);

	if (step->type == STEP_REGISTER)
		register_program(data, size);
	else if (step->type == STEP_REQUEST)
		ask_daemon(read_request(data, size));
	else if (step->type == STEP_MESSAGE)
		send_message(data, MIN(size, step->id), -1);
	else if (step->type == STEP_ARENA)
		add_arena(data, size);
	else if (step->type == STEP_STORE)
		store(step->id, data, size);
	else if (step->type == STEP_REPLY)
		set_reply(data, size);
	else if (step->type == STEP_SAMPLE)
		add_sample((const char *)step, whole);
	else
		add_object(step, whole);
}

static void check_files(void)
{
	glob_t files;

	if (glob("*" REC_SUFFIX, 0, NULL, &files))
		return;
	for (char **path = files.gl_pathv; *path; path++) {
		struct rd_recording *rec = rd_open((const char *[]){ *path, NULL }, NULL);
		struct stat file;

		g_assert(rec && !stat(*path, &file) && file.st_size < MAX_FILE_BYTES);
		check_recording(rec);
		rd_close(rec);
		unlink(*path);
	}
	globfree(&files);
}

void fuzz_one(const char *data, size_t size)
{
	g_autofree char *directory = g_get_current_dir();

	s = (struct session){};
	recordings_init(&s.recordings, directory, *data % 2 ? 4096 : 1 << 30);
	for (size_t at = FUZZ_CHOICE_BYTES, whole; at + sizeof(struct rec_chunk) <= size; at += whole) {
		const struct rec_chunk *step = (const void *)(data + at);

		whole = CLAMP(step->size, sizeof(*step), size - at) & ~7UL;
		take_step(step, whole);
	}
	recordings_free(&s.recordings);
	if (s.unwinder) {
		unwinder_finish(s.unwinder);
		ktau_writer_end(&s.writer, 0);
	}
	if (s.arena)
		munmap(s.arena, ARENA_BYTES);
	g_free(s.reply);
	check_files();
}
