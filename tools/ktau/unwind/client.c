// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <glib-unix.h>

#include "client.h"
#include "server.h"

#define MAX_QUEUED_BYTES	(32 << 20)
#define TICK_MS			1000
#define READ_BYTES		16384

struct queued {
	GByteArray *request;
	void *job;
};

bool unwind_reply_split(const struct unwind_reply *reply, size_t nr_symbols, GPtrArray *texts)
{
	size_t at = sizeof(*reply) + reply->nr_frames * sizeof(struct unwind_frame);

	if (reply->nr_frames > REC_MAX_FRAMES)
		return false;
	g_ptr_array_set_size(texts, 3 * reply->nr_frames + nr_symbols);
	for (unsigned int i = 0; i < texts->len; i++) {
		char *text = (char *)reply + at;
		const char *end = at < reply->size ? memchr(text, 0, reply->size - at) : NULL;

		if (!end)
			return false;
		texts->pdata[i] = text;
		at += end - text + 1;
	}
	return true;
}

static void answer_first(struct unwind_client *client, const struct unwind_reply *reply)
{
	g_autofree struct queued *first = client->requests.head->data;

	if (client->unsent == client->requests.head)
		client->unsent = client->unsent->next;
	g_queue_pop_head(&client->requests);
	client->queued_bytes -= first->request->len;
	g_byte_array_unref(first->request);
	client->handler(client->context, first->job, reply);
}

static bool start_server(struct unwind_client *client)
{
	pid_t parent = getpid(), pid;
	int ends[2];

	if ((!client->guard.page && !guard_open(&client->guard)) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	client->guard.page->current.part = PART_NONE;
	pid = fork();
	if (!pid)
		unwind_serve(ends[1], parent, &client->guard);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return false;
	}
	client->server = pid;
	client->socket = ends[0];
	client->input = g_byte_array_new();
	client->has_replied = false;
	client->idle_ticks = 0;
	return true;
}

uint64_t unwind_client_cpu_ns(const struct unwind_client *client)
{
	struct timespec used = {};
	clockid_t clock;

	if (client->server && !clock_getcpuclockid(client->server, &clock))
		clock_gettime(clock, &used);
	return client->cpu_ns + used.tv_sec * 1000000000ULL + used.tv_nsec;
}

/* The socket hangs up when the server exits. One that is stuck in a file system is left behind. */
static void end_server(struct unwind_client *client)
{
	struct pollfd hangup = { .fd = client->socket };

	client->cpu_ns = unwind_client_cpu_ns(client);
	if (!poll(&hangup, 1, 0))
		kill(client->server, SIGKILL);
	waitpid(client->server, NULL, poll(&hangup, 1, TICK_MS) > 0 ? 0 : WNOHANG);
	g_clear_handle_id(&client->source, g_source_remove);
	close(client->socket);
	g_byte_array_unref(client->input);
	client->server = 0;
	client->unsent = client->requests.head;
	client->sent_bytes = 0;
}

/*
 * A server that has been at work for a while may have been killed, or have run out of memory. So
 * only a hang, or the crash of a new server, shows that the request is to blame.
 */
static void server_failed(struct unwind_client *client, bool hung)
{
	bool is_new = !client->has_replied;

	end_server(client);
	if ((hung || is_new) && guard_ban_current(&client->guard))
		client->nr_bans++;
	else if (is_new && client->requests.length)
		answer_first(client, NULL);
}

static void send_requests(struct unwind_client *client)
{
	while (client->unsent) {
		const GByteArray *request = ((struct queued *)client->unsent->data)->request;
		ssize_t sent = send(client->socket, request->data + client->sent_bytes,
				    request->len - client->sent_bytes, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent <= 0)
			return;
		client->sent_bytes += sent;
		if (client->sent_bytes == request->len) {
			client->unsent = client->unsent->next;
			client->sent_bytes = 0;
		}
	}
}

static bool take_replies(struct unwind_client *client)
{
	GByteArray *input = client->input;

	while (input->len >= sizeof(struct unwind_reply)) {
		const struct unwind_reply *reply = (const void *)input->data;

		if (reply->size < sizeof(*reply) || reply->size > UNWIND_MAX_REPLY ||
		    client->requests.head == client->unsent)
			return false;
		if (reply->size > input->len)
			break;
		client->has_replied = true;
		client->idle_ticks = 0;
		answer_first(client, reply);
		g_byte_array_remove_range(input, 0, reply->size);
	}
	return true;
}

/* Returns false if the server has gone, or talks nonsense. */
static bool receive_replies(struct unwind_client *client)
{
	uint8_t bytes[READ_BYTES];
	ssize_t got;

	while ((got = recv(client->socket, bytes, sizeof(bytes), MSG_DONTWAIT)) > 0) {
		g_byte_array_append(client->input, bytes, got);
		if (!take_replies(client))
			return false;
	}
	return got < 0 && (errno == EAGAIN || errno == EINTR);
}

static gboolean on_socket(int fd, GIOCondition condition, void *client)
{
	unwind_client_pump(client);
	return G_SOURCE_CONTINUE;
}

static void watch_socket(struct unwind_client *client)
{
	GIOCondition condition = G_IO_IN | (client->unsent ? G_IO_OUT : 0);

	if (client->source && condition == client->condition)
		return;
	g_clear_handle_id(&client->source, g_source_remove);
	client->source = g_unix_fd_add(client->socket, condition, on_socket, client);
	client->condition = condition;
}

void unwind_client_pump(struct unwind_client *client)
{
	if (client->server && !receive_replies(client))
		server_failed(client, false);
	if (!client->server && client->requests.length && !start_server(client)) {
		while (client->requests.length)
			answer_first(client, NULL);
	}
	if (client->server) {
		send_requests(client);
		watch_socket(client);
	}
}

bool unwind_client_has_room(struct unwind_client *client)
{
	if (client->queued_bytes >= MAX_QUEUED_BYTES / 2)
		unwind_client_pump(client);
	return client->queued_bytes < MAX_QUEUED_BYTES;
}

void unwind_client_add(struct unwind_client *client, GByteArray *request, void *job)
{
	struct queued *queued = g_new(struct queued, 1);

	*queued = (struct queued){ request, job };
	g_queue_push_tail(&client->requests, queued);
	client->unsent = client->unsent ?: client->requests.tail;
	client->queued_bytes += request->len;
}

/* Ticks are counted, not seconds: the whole job may have been stopped for an hour. */
void unwind_client_tick(struct unwind_client *client)
{
	if (!client->server)
		return;
	if (!client->requests.length || client->progress != client->guard.page->progress) {
		client->progress = client->guard.page->progress;
		client->idle_ticks = 0;
	} else if (++client->idle_ticks >= UNWIND_PATIENCE) {
		server_failed(client, true);
		unwind_client_pump(client);
	}
}

void unwind_client_settle(struct unwind_client *client)
{
	for (unwind_client_pump(client); client->requests.length; unwind_client_pump(client)) {
		struct pollfd ready = { client->socket, POLLIN | (client->unsent ? POLLOUT : 0), 0 };

		if (!poll(&ready, 1, TICK_MS))
			unwind_client_tick(client);
	}
	if (client->server)
		end_server(client);
}

void unwind_client_free(struct unwind_client *client)
{
	guard_close(&client->guard);
}
