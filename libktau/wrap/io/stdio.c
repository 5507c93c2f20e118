// SPDX-License-Identifier: MIT
/*
 * The calls of stdio. They are regions, and give names to descriptors. Bytes are
 * counted in streams.c, when a buffer is filled or emptied.
 */
#include <stdarg.h>
#include <stdio.h>

#include "wrap/io/call.h"

/* Unlike fileno(), this leaves errno alone for a stream that has no descriptor. */
static int stream_fd(FILE *stream)
{
	return stream ? stream->_fileno : IO_NO_FD;
}

#define OPENED(word)	io_opened(&call, stream_fd(result), word)
#define OPENED_PATH	io_opened_at(&call, stream_fd(result), AT_FDCWD, path)

/* The old name must last through the call, which flushes the stream. */
#define WRAP_FREOPEN(function)								\
	IO_DEFINE(FILE *, function, "freopen", (const char *path, const char *mode, FILE *stream)) \
	{										\
		IO_BEGIN(&site_##function, IO_NO_FD);					\
		int fd = stream_fd(stream);						\
		struct io_file *file = io_fd_peek(fd);					\
		FILE *result = IO_NEXT(function)(path, mode, stream);			\
											\
		io_end(&call);								\
		if (call.recorded && !result)						\
			io_fd_forget_if(fd, file);					\
		else if (call.recorded && path)						\
			OPENED_PATH;							\
		return result;								\
	}

#define WRAP_WITH_OFFSETS(bits, offset_t)						\
	IO_WRAP(FILE *, fopen##bits, "fopen", (const char *path, const char *mode),	\
		(path, mode), IO_NO_FD, OPENED_PATH)					\
	IO_WRAP(FILE *, tmpfile##bits, "tmpfile", (void), (), IO_NO_FD, OPENED("tmpfile")) \
	IO_WRAP(int, fseeko##bits, "fseek", (FILE *stream, offset_t at, int whence),	\
		(stream, at, whence), IO_NO_FD, IO_NOTHING)				\
	WRAP_FREOPEN(freopen##bits)

WRAP_WITH_OFFSETS(/* native */, off_t)
WRAP_WITH_OFFSETS(64, off64_t)

IO_WRAP(FILE *, popen, "popen", (const char *command, const char *mode), (command, mode),
	IO_NO_FD, OPENED(command))

/* The stream of a popen() closes its descriptor in a way of its own, and either call takes it. */
#define WRAP_CLOSE(function)					\
	IO_DEFINE(int, function, #function, (FILE *stream))	\
	{							\
		IO_BEGIN(&site_##function, IO_NO_FD);		\
		int fd = stream_fd(stream);			\
		struct io_file *file = io_fd_peek(fd);		\
		int result = IO_NEXT(function)(stream);		\
								\
		if (call.recorded)					\
			io_fd_forget_if(fd, file);		\
		io_end(&call);					\
		return result;					\
	}

WRAP_CLOSE(fclose)
WRAP_CLOSE(pclose)

#define WRAP_REGION(type, function, region_name, parameters, arguments) \
	IO_WRAP(type, function, region_name, parameters, arguments, IO_NO_FD, IO_NOTHING)

#define WRAP_WITH_LOCKING(form)								\
	WRAP_REGION(size_t, fread##form, "fread",					\
		    (void *data, size_t size, size_t count, FILE *stream),		\
		    (data, size, count, stream))					\
	WRAP_REGION(size_t, __fread##form##_chk, "fread",				\
		    (void *data, size_t room, size_t size, size_t count, FILE *stream),	\
		    (data, room, size, count, stream))					\
	WRAP_REGION(size_t, fwrite##form, "fwrite",					\
		    (const void *data, size_t size, size_t count, FILE *stream),	\
		    (data, size, count, stream))					\
	WRAP_REGION(char *, fgets##form, "fgets", (char *line, int size, FILE *stream),	\
		    (line, size, stream))						\
	WRAP_REGION(char *, __fgets##form##_chk, "fgets",				\
		    (char *line, size_t room, int size, FILE *stream),			\
		    (line, room, size, stream))						\
	WRAP_REGION(int, fputs##form, "fputs", (const char *text, FILE *stream),	\
		    (text, stream))							\
	WRAP_REGION(int, fflush##form, "fflush", (FILE *stream), (stream))

WRAP_WITH_LOCKING(/* locked */)
WRAP_WITH_LOCKING(_unlocked)

WRAP_REGION(FILE *, fdopen, "fdopen", (int fd, const char *mode), (fd, mode))
WRAP_REGION(int, fseek, "fseek", (FILE *stream, long at, int whence), (stream, at, whence))
WRAP_REGION(int, puts, "puts", (const char *text), (text))
WRAP_REGION(ssize_t, getline, "getline", (char **line, size_t *room, FILE *stream),
	    (line, room, stream))
WRAP_REGION(ssize_t, getdelim, "getline", (char **line, size_t *room, int end, FILE *stream),
	    (line, room, end, stream))
WRAP_REGION(ssize_t, __getdelim, "getline", (char **line, size_t *room, int end, FILE *stream),
	    (line, room, end, stream))

IO_DEFINE(void, rewind, "rewind", (FILE *stream))
{
	IO_BEGIN(&site_rewind, IO_NO_FD);

	IO_NEXT(rewind)(stream);
	io_end(&call);
}

#define UNPACK(...)	__VA_ARGS__

/* A function with a format, which goes on to the wrapper of its form that takes a va_list. */
#define WRAP_VARIADIC(name, function, list_function, parameters, arguments)		\
	WRAP_EXPORT int wrap_##function(UNPACK parameters, ...) __asm__(name);		\
	int wrap_##function(UNPACK parameters, ...)					\
	{										\
		va_list rest;								\
		int result;								\
											\
		va_start(rest, format);							\
		result = wrap_##list_function(UNPACK arguments, rest);			\
		va_end(rest);								\
		return result;								\
	}

#define WRAP_FORMATTED(function, list_function, region_name, parameters, arguments)	\
	WRAP_REGION(int, list_function, region_name, (UNPACK parameters, va_list rest),	\
		    (UNPACK arguments, rest))						\
	WRAP_VARIADIC(#function, function, list_function, parameters, arguments)

WRAP_FORMATTED(printf, vprintf, "printf", (const char *format), (format))
WRAP_FORMATTED(__printf_chk, __vprintf_chk, "printf", (int level, const char *format),
	       (level, format))
WRAP_FORMATTED(fprintf, vfprintf, "fprintf", (FILE *stream, const char *format), (stream, format))
WRAP_FORMATTED(__fprintf_chk, __vfprintf_chk, "fprintf",
	       (FILE *stream, int level, const char *format), (stream, level, format))
WRAP_FORMATTED(fscanf, vfscanf, "fscanf", (FILE *stream, const char *format), (stream, format))
WRAP_FORMATTED(__isoc99_fscanf, __isoc99_vfscanf, "fscanf", (FILE *stream, const char *format),
	       (stream, format))

/* Its bytes count here unless streams.c sees them. */
#define WRAP_DPRINTF(function, list_function, parameters, arguments)			\
	IO_WRAP(int, list_function, "dprintf", (UNPACK parameters, va_list rest),	\
		(UNPACK arguments, rest), libc_dprintf_uses_stream() ? IO_NO_FD : fd,	\
		IO_WAS_WRITE)								\
	WRAP_VARIADIC(#function, function, list_function, parameters, arguments)

WRAP_DPRINTF(dprintf, vdprintf, (int fd, const char *format), (fd, format))
WRAP_DPRINTF(__dprintf_chk, __vdprintf_chk, (int fd, int level, const char *format),
	     (fd, level, format))

LIBC_EXPORT_LATE(__isoc23_vfscanf, "2.38");
IO_DEFINE_LATE(int, __isoc23_vfscanf, "fscanf",
	       (FILE *stream, const char *format, va_list rest))
IO_BODY(int, __isoc23_vfscanf, (stream, format, rest), IO_NO_FD, IO_NOTHING)

LIBC_EXPORT_LATE(__isoc23_fscanf, "2.38");
WRAP_VARIADIC("late___isoc23_fscanf", __isoc23_fscanf, __isoc23_vfscanf,
	      (FILE *stream, const char *format), (stream, format))
