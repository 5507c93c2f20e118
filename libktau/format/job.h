/* SPDX-License-Identifier: MIT */
/*
 * What the ranks of a parallel job add to a recording, as blobs: see struct rec_blob.
 *
 * Stamps are the process's own. Tables have their offsets from the start of the blob's data.
 */
#ifndef KTAU_FORMAT_JOB_H
#define KTAU_FORMAT_JOB_H

#include <stdint.h>

#include <linux/ktau.h>

#define REC_BLOB_OFFSET		"mpi.clock"
#define REC_BLOB_ARRIVALS	"mpi.arrivals"
#define REC_BLOB_UNWRAPPED	"mpi.unwrapped"

enum rec_unwrapped_reason {
	REC_UNWRAPPED_UNKNOWN,		/* KTAU does not know its ABI */
	REC_UNWRAPPED_NO_BACK_END,	/* the back end for its ABI is not installed */
	REC_UNWRAPPED_NO_CALLS,		/* it was loaded, but no call came through the wrapper */
	REC_UNWRAPPED_REASONS,
};

/* The process had an MPI whose calls were not measured. */
struct rec_unwrapped {
	uint32_t reason;		/* enum rec_unwrapped_reason */
	char library[508];		/* its path, cut to fit; ends with a null byte */
};

/*
 * At @time_ns, rank 0's clock read @time_ns + @offset_ns, give or take @error_ns. A rank adds one
 * at its start and one at its end, or none if the ranks could not meet.
 */
struct rec_offset {
	uint64_t time_ns;
	int64_t offset_ns;
	uint64_t error_ns;
};

/*
 * Exclusive time outside user, in classes that do not overlap. Those below REC_NOISE_FORCED happen
 * to a thread whatever it does. Within an MPI call, the others are only ways of waiting.
 */
enum rec_noise {
	REC_NOISE_PREEMPTED,
	REC_NOISE_IRQ,
	REC_NOISE_SOFTIRQ,
	REC_NOISE_FAULT,
	REC_NOISE_FORCED,
	REC_NOISE_BLOCKED = REC_NOISE_FORCED,
	REC_NOISE_RUNNABLE,
	REC_NOISE_CALLS,	/* system calls and selected functions */
	REC_NOISE_MAX,
};

/* No rank can leave the collective before all have entered it. */
#define REC_ARRIVAL_SYNCHRONIZES	(1U << 0)

/**
 * struct rec_arrival - one rank's part in one collective, and its way there
 * @id: the same on all ranks that took part
 * @start_ns: when the rank left the previous collective of the same ranks. If this one
 *	synchronizes, the previous that does.
 * @enter_ns: when it entered this one
 * @exit_ns: when it left
 * @ranks: how many took part
 * @name: an index into rec_arrivals.names
 * @flags: REC_ARRIVAL_*
 * @waited_ns: time in MPI calls from @start_ns to @enter_ns, without the noise in @before_ns
 * @before_ns: noise from @start_ns to @enter_ns; within MPI calls only the forced kinds
 * @during_ns: noise from @enter_ns to @exit_ns
 * @carried_ns: @during_ns of the collective that ended at @start_ns
 */
struct rec_arrival {
	uint64_t id;
	uint64_t start_ns;
	uint64_t enter_ns;
	uint64_t exit_ns;
	uint32_t ranks;
	uint16_t name;
	uint16_t flags;
	float waited_ns;
	float before_ns[REC_NOISE_MAX];
	float during_ns[REC_NOISE_FORCED];
	float carried_ns[REC_NOISE_FORCED];
};

/*
 * A priority sample of arrivals. Each has the priority (exit_ns - start_ns + 1) / u, where u in
 * (0, 1] follows from its id alone, and is kept if that is above @threshold. So all ranks keep
 * nearly the same collectives, and always the long ones. The chance that all of them kept one is
 * the least of their (exit_ns - start_ns + 1) / @threshold, or 1 if that is more.
 */
struct rec_arrival_sample {
	uint64_t seen;			/* arrivals offered */
	double threshold;		/* 0 if all were kept */
	struct ktau_array arrivals;	/* struct rec_arrival */
};

enum rec_sample_kind {
	REC_SAMPLE_STEPS,	/* collectives that synchronize the whole job, and its end */
	REC_SAMPLE_OTHERS,
	REC_SAMPLE_KINDS,
};

/* What a cell of the thread's container gained since MPI_Init(). */
struct rec_noise_cell {
	uint32_t cell;
	uint32_t pad;
	uint64_t excl_ns;
	uint64_t in_mpi_ns;	/* the part within calls that wait for other ranks */
};

#define REC_CALL_NAME_MAX	32

/* The collectives of the thread that started MPI, so far. The last blob of a process counts. */
struct rec_arrivals {
	uint64_t start_ns;		/* the end of MPI_Init() */
	uint64_t end_ns;		/* the end of the last collective */
	uint32_t ranks;			/* in the job */
	uint32_t pad;
	struct ktau_array names;	/* char[REC_CALL_NAME_MAX] */
	struct ktau_array cells;	/* struct rec_noise_cell */
	struct rec_arrival_sample samples[REC_SAMPLE_KINDS];
};

#endif /* KTAU_FORMAT_JOB_H */
