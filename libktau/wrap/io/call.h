/* SPDX-License-Identifier: MIT */
/* How a function of libc is wrapped, and how one call of it is recorded. */
#ifndef KTAU_IO_CALL_H
#define KTAU_IO_CALL_H

#include <pthread.h>
#include <sys/types.h>

#include "libc/libc.h"
#include "wrap/io/files.h"

/*
 * A wrapped function. Any thread may fill in @next and @region. All store the same value, so there
 * is no lock.
 */
struct io_site {
	const char *symbol;
	const char *label;	/* names its region; the forms of one call share it */
	void *next;		/* the function that it stands in for */
	void *substitute;	/* serves as @next where libc has no such function; or NULL */
	ktau_region_t region;
};

/* All sites. The linker provides these. */
extern struct io_site *__start_io_sites[] WRAP_HIDDEN;
extern struct io_site *__stop_io_sites[] WRAP_HIDDEN;

struct io_call {
	ktau_region_t region;	/* while it is open, else 0 */
	bool measured;		/* it had a region */
	bool recorded;		/* it is the program's, so descriptors must be followed */
	struct io_file *file;	/* that it is about, or NULL */
	struct _pthread_cleanup_buffer on_jump;

	/* Once it has ended. */
	uint64_t elapsed_ns;
	size_t nr_shares;
	struct ktau_share shares[WRAP_SHARES];
};

#define IO_NO_FD	(-1)

void *io_resolve(struct io_site *site);

static inline void *io_next(struct io_site *site)
{
	return uatomic_read(&site->next) ?: io_resolve(site);
}

/* Whether a call now is the program's, in a program that records. */
bool io_is_recorded(void);

/* Bracket work of the wrapper's own, in which it calls nothing that is wrapped. */
int io_own_begin(void);
void io_own_end(int saved_errno);

void io_begin(struct io_call *call, struct io_site *site, int fd);
void io_end(struct io_call *call);
void io_unwind(void *call);

/* Charge the call, which has ended, to @file, which may be NULL. Only positive @bytes count. */
void io_charge(const struct io_call *call, struct io_file *file, enum io_direction direction,
	       ssize_t bytes);

/* The call gave the program @fd, unless that is negative. @directory may be AT_FDCWD. */
void io_opened(const struct io_call *call, int fd, const char *word);
void io_opened_at(const struct io_call *call, int fd, int directory, const char *path);

/* Likewise, for an @fd that is valid. */
void io_opened_file(const struct io_call *call, int fd, struct io_file *file);

/* The call is about to close @fd. Its file becomes the call's. */
void io_closing(struct io_call *call, int fd);

/* Make libc's streams read and write through the wrapper. Returns whether they do. */
bool io_streams_start(void);

static inline void io_cleanup(struct io_call *call)
{
	if (call->region)
		io_unwind(call);
}

/* Declares the variable "call", and ends it if an exception passes. */
#define IO_BEGIN(site, fd)						\
	__attribute__((cleanup(io_cleanup))) struct io_call call;	\
	io_begin(&call, site, fd)

/*
 * The head of a wrapper's definition. It has a C name of its own, so that libc's
 * headers, with their inline forms and promises of non-NULL, do not apply to it.
 */
#define IO_DEFINE_AS(name, type, function, region_name, parameters, ...)	\
	static struct io_site site_##function = {				\
		.symbol = #function, .label = region_name "()", __VA_ARGS__ };	\
	__attribute__((section("io_sites"), used))				\
	static struct io_site *listed_##function = &site_##function;		\
	WRAP_EXPORT type wrap_##function parameters __asm__(name);		\
	type wrap_##function parameters

/* Further arguments initialise its site. */
#define IO_DEFINE(type, function, ...)	IO_DEFINE_AS(#function, type, function, __VA_ARGS__)

/* For a function that came with a later glibc, and has no substitute. See LIBC_EXPORT_LATE(). */
#define IO_DEFINE_LATE(type, function, ...)	\
	IO_DEFINE_AS("late_" #function, type, function, __VA_ARGS__)

#define IO_NEXT(function)	((__typeof__(&wrap_##function))io_next(&site_##function))

/* A wrapper's body, for a call about @fd. The expression @after may use "call" and "result". */
#define IO_BODY(type, function, arguments, fd, after)				\
	{									\
		IO_BEGIN(&site_##function, fd);					\
		type result = IO_NEXT(function) arguments;			\
										\
		io_end(&call);							\
		if (call.recorded)							\
			after;							\
		return result;							\
	}

#define IO_WRAP(type, function, region_name, parameters, arguments, fd, after)	\
	IO_DEFINE(type, function, region_name, parameters)			\
	IO_BODY(type, function, arguments, fd, after)

/* Common values of @after. */
#define IO_WAS_READ	io_charge(&call, call.file, IO_READ, result)
#define IO_WAS_WRITE	io_charge(&call, call.file, IO_WRITE, result)
#define IO_WAS_OTHER	io_charge(&call, call.file, IO_OTHER, 0)
#define IO_NOTHING	((void)0)

#endif /* KTAU_IO_CALL_H */
