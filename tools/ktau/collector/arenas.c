// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/sys.h"
#include "collector/arenas.h"
#include "collector/msg_server.h"

static void arena_free(void *arena)
{
	if (arena)
		ktau_arena_unmap(arena);
	g_free(arena);
}

static void image_free(void *data)
{
	struct image *image = data;

	g_clear_handle_id(&image->source, g_source_remove);
	if (image->pidfd >= 0)
		close(image->pidfd);
	g_ptr_array_free(image->threads, true);
	arena_free(image->process);
	g_free(image);
}

void arenas_init(struct arenas *arenas, struct rec_drain *drain, void (*on_exit)(void *context),
		 void *context)
{
	*arenas = (struct arenas){
		.drain = drain,
		.images = g_ptr_array_new_with_free_func(image_free),
		.ended_containers = g_hash_table_new(NULL, NULL),
		.places = places_new(drain->writer),
		.on_exit = on_exit,
		.context = context,
	};
}

void arenas_free(struct arenas *arenas)
{
	g_ptr_array_free(arenas->images, true);
	g_hash_table_destroy(arenas->ended_containers);
	places_free(arenas->places);
}

static gboolean on_pidfd(int fd, GIOCondition condition, void *data)
{
	struct image *image = data;

	image->source = 0;
	image->gone = true;
	image->owner->on_exit(image->owner->context);
	return G_SOURCE_REMOVE;
}

/* If no descriptor can be spared for a pidfd, each round checks the process with kill(). */
static void image_watch(struct image *image)
{
	image->pidfd = ktau_sys(pidfd_open, image->pid, 0);
	if (image->pidfd < 0)
		return;
	if (fd_can_stay_open(image->pidfd)) {
		image->source = g_unix_fd_add(image->pidfd, G_IO_IN, on_pidfd, image);
	} else {
		close(image->pidfd);
		image->pidfd = -1;
	}
}

static struct image *image_get(struct arenas *arenas, pid_t pid, uint64_t id)
{
	struct image *image;

	for (unsigned int i = arenas->images->len; i--; ) {
		image = arenas->images->pdata[i];
		if (image->pid == pid && image->id == id)
			return image;
	}
	image = g_new(struct image, 1);
	*image = (struct image){
		.owner = arenas,
		.id = id,
		.pid = pid,
		.threads = g_ptr_array_new_with_free_func(arena_free),
	};
	image_watch(image);
	g_ptr_array_add(arenas->images, image);
	return image;
}

static void end_earlier_images(struct arenas *arenas, const struct image *latest)
{
	for (unsigned int i = 0; arenas->images->pdata[i] != latest; i++) {
		struct image *image = arenas->images->pdata[i];

		if (image->pid == latest->pid && !image->gone) {
			image->gone = true;
			image->execed = true;
		}
	}
}

int arenas_add(struct arenas *arenas, pid_t pid, int fd)
{
	struct ktau_arena *arena = g_new0(struct ktau_arena, 1);
	int err = ktau_arena_map(arena, fd);
	struct image *image;

	if (err) {
		g_free(arena);
		return err;
	}
	image = image_get(arenas, pid, arena->identity.process);
	if (!ktau_arena_is_process(arena)) {
		g_ptr_array_add(image->threads, arena);
	} else if (image->process) {
		arena_free(arena);
	} else {
		image->process = arena;
		if (arenas->off)
			ktau_arena_control(arena, false);
		end_earlier_images(arenas, image);
	}
	return 0;
}

void arenas_expect(struct arenas *arenas, pid_t pid)
{
	image_get(arenas, pid, 0);
}

void arenas_container_ended(struct arenas *arenas, uint64_t container)
{
	g_hash_table_add(arenas->ended_containers, GSIZE_TO_POINTER(container));
}

void arenas_request_flush(struct arenas *arenas, pid_t pid)
{
	for (unsigned int i = 0; i < arenas->images->len; i++) {
		struct image *image = arenas->images->pdata[i];

		image->flush |= !pid || image->pid == pid;
	}
}

unsigned int arenas_nr_threads(const struct arenas *arenas)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < arenas->images->len; i++)
		count += ((const struct image *)arenas->images->pdata[i])->threads->len;
	return count;
}

bool arenas_have_written(const struct arenas *arenas, uint64_t container)
{
	for (unsigned int i = 0; i < arenas->images->len; i++) {
		const GPtrArray *threads = ((const struct image *)arenas->images->pdata[i])->threads;

		for (unsigned int n = 0; n < threads->len; n++) {
			const struct ktau_arena *arena = threads->pdata[n];

			if (arena->identity.container == container)
				return arena->serial;
		}
	}
	return false;
}

void arenas_switch(struct arenas *arenas, pid_t pid, bool on)
{
	if (!pid)
		arenas->off = !on;
	for (unsigned int i = 0; i < arenas->images->len; i++) {
		struct image *image = arenas->images->pdata[i];

		if (image->process && (!pid || image->pid == pid))
			ktau_arena_control(image->process, on);
	}
}

static bool thread_has_ended(const struct image *image, const struct ktau_arena *arena)
{
	return image->gone || ktau_arena_ended(arena) ||
	       g_hash_table_contains(image->owner->ended_containers,
				     GSIZE_TO_POINTER(arena->identity.container));
}

static void collect_threads(struct image *image)
{
	struct rec_drain *drain = image->owner->drain;

	for (unsigned int i = image->threads->len; i--; ) {
		struct ktau_arena *arena = image->threads->pdata[i];
		/* Check this before the drain, so that the drain sees the last record. */
		bool ended = thread_has_ended(image, arena);

		ktau_drain_arena(drain, arena);
		if (ended || image->flush)
			ktau_arena_write(arena, drain->writer);
		if (ended && image->process && ktau_arena_ended(arena))
			ktau_arena_confirm(image->process);
		if (ended)
			g_ptr_array_remove_index_fast(image->threads, i);
	}
}

static bool has_exited(const struct image *image)
{
	if (image->pidfd < 0)
		return kill(image->pid, 0) && errno == ESRCH;
	return poll(&(struct pollfd){ .fd = image->pidfd, .events = POLLIN }, 1, 0) > 0;
}

/* Returns whether the image has ended and is completely written. */
static bool collect_image(struct image *image)
{
	struct rec_writer *writer = image->owner->drain->writer;
	struct ktau_arena *process = image->process;
	bool done;

	if (image->pidfd < 0 && has_exited(image))
		image->gone = true;
	if (process && image->gone && !image->outlives)
		ktau_arena_owner_gone(process, image->execed);
	collect_threads(image);

	done = image->gone || (process && ktau_arena_ended(process) && !image->threads->len);
	if (process && (done || image->flush || ktau_arena_has_new_names(process))) {
		ktau_arena_write(process, writer);
		places_take(image->owner->places, process, image->pid, &image->places_end);
	}
	image->flush = false;
	return done;
}

void arenas_collect(struct arenas *arenas)
{
	for (unsigned int i = 0; i < arenas->images->len; ) {
		if (collect_image(arenas->images->pdata[i]))
			g_ptr_array_remove_index(arenas->images, i);
		else
			i++;
	}
	g_hash_table_remove_all(arenas->ended_containers);
}

void arenas_close(struct arenas *arenas)
{
	for (unsigned int i = 0; i < arenas->images->len; i++) {
		struct image *image = arenas->images->pdata[i];

		image->outlives |= !image->gone && !has_exited(image);
		image->gone = true;
		if (image->process)
			ktau_arena_close(image->process);
	}
}
