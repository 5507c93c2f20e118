/* SPDX-License-Identifier: MIT */
/* What ktau run --openmp adds to a recording: regions, blobs and quantities. */
#ifndef KTAU_FORMAT_OPENMP_H
#define KTAU_FORMAT_OPENMP_H

#include <stdbool.h>
#include <stdint.h>

/*
 * A region of these groups is named "omp KIND (MODULE+0xOFFSET) @FILE", where FILE is a hash of the
 * binary's identity. Readers replace all after KIND with its struct omp_place.
 */
#define OMP_GROUP		"OpenMP"
#define OMP_WAIT_GROUP		"OpenMP wait"
#define OMP_PREFIX		"omp "
#define OMP_FILE_PREFIX		" @"

/* The numbers are not recorded. The barrier that ends a construct comes straight after it. */
enum omp_kind {
	OMP_NONE,
	OMP_PARALLEL,
	OMP_PARALLEL_BARRIER,
	OMP_FOR,
	OMP_FOR_BARRIER,
	OMP_SECTIONS,
	OMP_SECTIONS_BARRIER,
	OMP_SINGLE,
	OMP_SINGLE_BARRIER,
	OMP_BARRIER,
	OMP_FORK,
	OMP_COPYPRIVATE_WAIT,
	OMP_TASK,
	OMP_TASK_RESUMED,
	OMP_TASKLOOP,
	OMP_TASKWAIT,
	OMP_TASKGROUP_WAIT,
	OMP_CRITICAL,
	OMP_CRITICAL_WAIT,
	OMP_ORDERED,
	OMP_ORDERED_WAIT,
	OMP_ATOMIC_WAIT,
	OMP_LOCK_WAIT,
	OMP_NR_KINDS,
};

/* Sets of kinds. */
#define OMP_SET(kind)		(1U << OMP_##kind)
#define OMP_WORKSHARES		(OMP_SET(FOR) | OMP_SET(SECTIONS) | OMP_SET(SINGLE))
#define OMP_TASKS		(OMP_SET(TASK) | OMP_SET(TASK_RESUMED))
#define OMP_BARRIERS		(OMP_SET(PARALLEL_BARRIER) | OMP_WORKSHARES << 1 | OMP_SET(BARRIER))
#define OMP_TASK_WAITS		(OMP_SET(TASKLOOP) | OMP_SET(TASKWAIT) | OMP_SET(TASKGROUP_WAIT))
#define OMP_LOCK_WAITS		(OMP_SET(CRITICAL_WAIT) | OMP_SET(ORDERED_WAIT) | \
				 OMP_SET(ATOMIC_WAIT) | OMP_SET(LOCK_WAIT))
#define OMP_WAITS		(OMP_BARRIERS | OMP_SET(FORK) | OMP_SET(COPYPRIVATE_WAIT) | \
				 OMP_TASK_WAITS | OMP_LOCK_WAITS)

static inline bool omp_is(enum omp_kind kind, unsigned int set)
{
	return set >> kind & 1;
}

static inline const char *omp_kind_name(enum omp_kind kind)
{
	static const char *const names[OMP_NR_KINDS] = {
		"", "parallel", "parallel barrier", "for", "for barrier", "sections",
		"sections barrier", "single", "single barrier", "barrier", "fork", "copyprivate wait",
		"task", "task resumed", "taskloop", "taskwait", "taskgroup wait", "critical",
		"critical wait", "ordered", "ordered wait", "atomic wait", "lock wait",
	};

	return names[kind];
}

/* The offset is that of the function which holds the construct's body. */
#define OMP_CODE_IS_BODY	(1U << 0)

/*
 * A process asks for the place of some code. These strings follow: its key, the key of the construct
 * around it or nothing, and the path of the binary.
 */
#define OMP_BLOB_CODE		"openmp.code"

struct omp_code {
	uint64_t inode;		/* these three identify the file */
	uint64_t file_bytes;
	uint64_t mtime_ns;
	uint64_t offset;	/* in the file */
	uint32_t flags;		/* OMP_CODE_* */
	uint32_t pad;
};

/* A key is all of a region's name after "omp KIND ". */
#define OMP_KEY_MAX		320

/*
 * A collector's answer, which holds for all processes. These strings follow: the key, the key of
 * the construct around it, the function, the source file and the module. Any but the first may be
 * empty. The blob's index is above those of the process's own.
 */
#define OMP_BLOB_PLACE		"openmp.place"
#define OMP_FIRST_PLACE		(1ULL << 62)

struct omp_place {
	uint32_t line;
	uint32_t pad;
};

/* A runtime that the process used, and how. */
#define OMP_BLOB_RUNTIME	"openmp.runtime"

enum omp_use {
	OMP_USE_OMPT,
	OMP_USE_WRAPPED,	/* the entry points of GCC's runtime were */
	OMP_USE_OTHER_TOOL,	/* from here on, nothing was measured */
	OMP_USE_DISABLED,	/* by $OMP_TOOL */
	OMP_USE_NO_OMPT,	/* KTAU was built without it */
	OMP_USE_BYPASSED,	/* the library is one that calls the runtime directly */
	OMP_NR_USES,
};

struct omp_runtime_note {
	uint32_t use;		/* enum omp_use */
	char library[124];	/* a base name; ends with a null byte */
};

/*
 * Quantities with this prefix are not the program's. The prefix is followed by a name from below,
 * and for some by a number.
 *
 * A phase is the work of a team between two barriers. The primary thread samples each phase at the
 * node of the barrier that ends it. All times are nanoseconds.
 */
#define OMP_QUANTITY_PREFIX	"ktau.omp."

enum omp_figure {
	OMP_LENGTH,	/* of the phase: the work and the stolen time of the slowest thread */
	OMP_WORK,	/* the mean of the threads. Stolen time and waits are not work. */
	OMP_GAIN,	/* by how much equal work would shorten it */
	OMP_CLEAR_GAIN,	/* the same, only if that is a tenth of the most work */
	/* These have the number of a thread within the team. */
	OMP_EXTRA,	/* its work, less the mean */
	OMP_STOLEN,	/* the time for which it had no CPU or was interrupted; only if any */
	OMP_DELAY,	/* by how much that lengthened the phase; only if it did */
	OMP_TID,	/* its id, if it was the slowest, or had most or least work */
	/*
	 * The primary thread samples this one, with a worker's id, at the time when they leave a
	 * parallel region. A worker learns of that only when it gets more work. So if it is in the
	 * region's barrier at its end, readers take it out.
	 */
	OMP_RELEASED,
	/* A thread that has this is a worker, and is idle outside all regions. */
	OMP_WORKER,
	OMP_NR_FIGURES,
};

/* Larger teams are not compared. */
#define OMP_MAX_TEAM		4096

static inline const char *omp_figure_name(enum omp_figure figure)
{
	static const char *const names[OMP_NR_FIGURES] = {
		"length", "work", "gain", "clear_gain", "extra", "stolen", "delay", "tid", "released",
		"worker",
	};

	return names[figure];
}

#endif /* KTAU_FORMAT_OPENMP_H */
