// SPDX-License-Identifier: MIT
/* The file, and the other watchers that write to its directory. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "internal.h"
#include "util/util.h"

#define SUFFIX			".prom"
/* node_exporter runs as a user of its own, so the umask does not apply. */
#define FILE_MODE		0644
/* The series of TEXT_PROGRAM_FAMILY end within this many bytes. */
#define HEAD_BYTES		(128 << 10)
#define LOCK_TRIES		200
#define LOCK_PAUSE_US		5000

/*
 * Watchers take turns to choose a file or labels. Anyone can take this lock, so none waits for long.
 * Returns a descriptor for unlock_directory().
 */
static int lock_directory(const struct metrics *m)
{
	g_autofree char *directory = g_path_get_dirname(m->path);
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
		g_usleep(LOCK_PAUSE_US);
	return fd;
}

static void unlock_directory(int fd)
{
	if (fd >= 0)
		close(fd);
}

/* The start of a regular file, until the next call. It is empty if there is none to be read. */
static const char *read_head(const char *path)
{
	static char head[HEAD_BYTES + 1];
	struct stat status;
	int fd = stat(path, &status) || !S_ISREG(status.st_mode) ? -1 :
		 open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, head, HEAD_BYTES);

	head[MAX(got, 0)] = '\0';
	if (fd >= 0)
		close(fd);
	return head;
}

static bool is_own_file(const struct metrics *m, const char *path)
{
	struct stat own, other;

	return !fstat(m->held, &own) && !stat(path, &other) && own.st_dev == other.st_dev &&
	       own.st_ino == other.st_ino;
}

/* A program that the file @path shows under the same labels gets the name of its own file as well. */
static void avoid_series_of(struct metrics *m, const char *path)
{
	const char *head = read_head(path);

	for (unsigned int i = 0; i < m->in_order->len; i++) {
		struct program *p = m->in_order->pdata[i];
		g_autofree char *series = g_strconcat("\n" TEXT_PROGRAM_FAMILY "{", p->label, m->labels, "}",
						      NULL);

		if (!p->watcher && strstr(head, series))
			p->watcher = m->file_labels;
	}
}

/* node_exporter would drop a series that two files have, even if one of the watchers has ended. */
static void label_new_programs(struct metrics *m)
{
	g_autofree char *directory = g_path_get_dirname(m->path);
	g_autoptr(GDir) files = g_str_has_suffix(m->path, SUFFIX) ? g_dir_open(directory, 0, NULL) : NULL;

	for (const char *name; files && (name = g_dir_read_name(files)); ) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (g_str_has_suffix(name, SUFFIX) && strcmp(path, m->path) && !is_own_file(m, path))
			avoid_series_of(m, path);
	}
	for (unsigned int i = 0; i < m->in_order->len; i++) {
		struct program *p = m->in_order->pdata[i];

		p->watcher = p->watcher ?: m->labels;
	}
}

static void hold(struct metrics *m, int fd)
{
	if (m->held >= 0)
		close(m->held);
	m->held = fd;
}

/* Only who may write to a file can take this lock. A forked child shares it. */
static int take_lock(int fd)
{
	return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) ? errno : 0;
}

/* Returns an errno value. */
static int replace_file(struct metrics *m, const GString *text)
{
	struct replacement file;
	struct rlimit limit;
	int err, copy;

	/* To exceed the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && text->len > limit.rlim_cur)
		return EFBIG;
	err = replace_begin_atomic(&file, m->path);
	if (err)
		return err;
	fchmod(file.fd, FILE_MODE);
	take_lock(file.fd);
	copy = fcntl(file.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	replace_write(&file, text->str, text->len);
	err = replace_end(&file, true);
	if (!err)
		hold(m, copy);
	else if (copy >= 0)
		close(copy);
	return err;
}

/* Unlike tool_note(), this raises no SIGPIPE. */
static void warn(struct metrics *m, int err)
{
	g_autofree char *text = g_strdup_printf(m->running ?
		"cannot update the metrics in %s: %s; the recording goes on, and they are tried again" :
		"cannot write the final metrics to %s: %s", m->path, g_strerror(err));

	ktau_warn(text);
	m->warned = true;
}

static void write_file(struct metrics *m)
{
	const struct program *last = m->in_order->len ? m->in_order->pdata[m->in_order->len - 1] : NULL;
	g_autoptr(GString) text = NULL;
	int directory = -1, err;

	if (last && !last->watcher) {
		directory = lock_directory(m);
		label_new_programs(m);
	}
	text = text_of_metrics(m);
	err = replace_file(m, text);
	unlock_directory(directory);
	m->written_ns = m->now.time_ns;
	if (err && (!m->warned || !m->running))
		warn(m, err);
}

static char *path_of_rank(const char *path, const char *rank)
{
	size_t stem = strlen(path) - (g_str_has_suffix(path, SUFFIX) ? strlen(SUFFIX) : 0);

	if (!rank || !strcmp(rank, "0"))
		return g_strdup(path);
	return g_strdup_printf("%.*s.rank%s%s", (int)stem, path, rank, path + stem);
}

/* A forgotten FILE would make the program or its input the value of --metrics. */
static bool holds_other_data(const char *path)
{
	struct stat status;

	return !g_str_has_suffix(path, SUFFIX) && !stat(path, &status) && status.st_size &&
	       !g_str_has_prefix(read_head(path), TEXT_START);
}

/* Find out whether the file can be replaced, and lock it. Returns an exit status. */
static int claim_file(struct metrics *m, const char *shown)
{
	struct replacement trial;
	int directory, err;

	if (holds_other_data(m->path))
		return tool_error("--metrics: %s holds something else; name a new file, such as ktau" SUFFIX,
				  shown);
	err = replace_begin_atomic(&trial, m->path);
	if (!err) {
		replace_end(&trial, false);
		directory = lock_directory(m);
		m->held = open(m->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
		err = m->held < 0 ? errno : take_lock(m->held) == EAGAIN ? EAGAIN : 0;
		unlock_directory(directory);
	}
	if (err == EAGAIN)
		return tool_error("--metrics: another ktau is writing %s; give each watcher a file of its own",
				  shown);
	return err ? tool_error("--metrics: cannot write %s: %s; name a file in a directory that you can write to",
				shown, g_strerror(err)) : 0;
}

static char *add_label(char *labels, const char *key, const char *value)
{
	g_autofree char *before = labels, *label = value ? text_label(key, value) : NULL;

	return g_strconcat(before, label ? "," : NULL, label, NULL);
}

struct metrics *metrics_new(const char *path, const char *cgroup, const char *rank)
{
	g_autofree char *own = path_of_rank(path, rank), *name = NULL;
	struct metrics *m = g_new0(struct metrics, 1);
	int err = replace_resolve(own, &m->path);

	m->held = -1;
	series_init(m);
	threads_init(m);
	if (err == EINVAL)
		tool_error("--metrics: '%s' is not a regular file; name one, such as ktau" SUFFIX, own);
	else if (err)
		tool_error("--metrics: cannot write %s: %s; name a file in a directory that you can write to",
			   own, g_strerror(err));
	if (err || claim_file(m, own)) {
		metrics_finish(m, NULL);
		return NULL;
	}
	name = g_path_get_basename(own);
	m->labels = add_label(add_label(g_strdup(""), "cgroup", cgroup), "rank", rank);
	m->file_labels = add_label(g_strdup(m->labels), "file", name);
	return m;
}

void metrics_start(struct metrics *m, const struct metrics_source *source, const struct rec_clock *now)
{
	if (!m)
		return;
	m->source = *source;
	m->now = *now;
	m->running = true;
	write_file(m);
}

/* Nobody scrapes more often than each second. The timer may be a little early or late. */
void metrics_update(struct metrics *m, const struct rec_clock *now)
{
	if (!m)
		return;
	if (now->time_ns - m->written_ns < NS_PER_SECOND - MIN(m->source.interval_ns, NS_PER_SECOND) / 2)
		return;
	m->now = *now;
	threads_count_losses(m);
	write_file(m);
}

void metrics_finish(struct metrics *m, const struct rec_clock *now)
{
	if (!m)
		return;
	if (now) {
		m->now.realtime_ns = now->realtime_ns;
		m->running = false;
		threads_count_losses(m);
		write_file(m);
	}
	hold(m, -1);
	threads_free(m);
	series_free(m);
	g_free(m->path);
	g_free(m->labels);
	g_free(m->file_labels);
	g_free(m);
}
