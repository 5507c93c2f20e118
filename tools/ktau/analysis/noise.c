// SPDX-License-Identifier: MIT
/*
 * The rate over T seconds is taken to have the variance D / T, so an interval weighs as much as it
 * is long. D, the dispersion, is estimated from long batches of intervals, which are less correlated
 * than their parts.
 */
#include <math.h>
#include <stdlib.h>

#include "noise.h"
#include "stretch.h"

#define BATCHES			16
#define MAX_CORRELATION		0.8
/* The normal quantile that is passed, either way, once in a thousand times. A diff has many rows. */
#define SIGMAS			3.29
/* The median of the square of a standard normal variable. */
#define MEDIAN_SQUARE		0.455
/* Nor is any figure steadier than this share of the time that passes. */
#define FLOOR_OF_TIME		1e-4
/* A job whose intervals scatter by more than this is going through its phases. */
#define MOST_OF_JOB		0.1

struct sample {
	unsigned int count;
	double seconds[NOISE_SLOTS];
	double rates[NOISE_SLOTS];
	double all_seconds;
	double mean;
};

void noise_slots_init(struct noise_slots *slots, struct rd_recording *rec)
{
	struct rd_stretch chosen = rd_chosen(rec);

	*slots = (struct noise_slots){
		.first = chosen.first, .per_slot = (chosen.count + NOISE_SLOTS - 1) / NOISE_SLOTS,
	};
	slots->count = noise_slot_of(slots, chosen.first + chosen.count - 1) + 1;
	for (unsigned int i = chosen.first; i < chosen.first + chosen.count; i++)
		slots->seconds[noise_slot_of(slots, i)] +=
			MAX(boundary_offset_ns(rec, i + 1) - boundary_offset_ns(rec, i), 1) / 1e9;
}

static bool has_enough(const struct noise_slots *slots)
{
	return slots->count >= NOISE_LEAST_INTERVALS;
}

bool noise_is_known(const struct noise_slots slots[2])
{
	return has_enough(&slots[0]) || has_enough(&slots[1]);
}

/* The rates in at most @most batches of slots. */
static struct sample sample_of(const struct noise_slots *slots, const double *ns, unsigned int most)
{
	struct sample s = { .count = MIN(slots->count, most) };

	for (unsigned int i = 0; i < slots->count; i++) {
		s.seconds[i * s.count / slots->count] += slots->seconds[i];
		s.rates[i * s.count / slots->count] += ns[i];
		s.all_seconds += slots->seconds[i];
		s.mean += ns[i];
	}
	for (unsigned int i = 0; i < s.count; i++)
		s.rates[i] /= s.seconds[i];
	s.mean /= s.all_seconds;
	return s;
}

/* The weighted sum of the products of deviations that are @lag apart. */
static double products(const struct sample *s, unsigned int lag)
{
	double sum = 0;

	for (unsigned int i = lag; i < s->count; i++)
		sum += sqrt(s->seconds[i] * s->seconds[i - lag]) * (s->rates[i] - s->mean) *
		       (s->rates[i - lag] - s->mean);
	return sum;
}

/* All variation counts, and more so if neighbours are alike. Few samples understate that likeness. */
static double dispersion(const struct sample *s)
{
	double squares = products(s, 0), correlation = squares ? products(s, 1) / squares : 0;

	correlation = CLAMP(correlation + (1 + 3 * correlation) / s->count, 0, MAX_CORRELATION);
	return squares / (s->count - 1) * (1 + correlation) / (1 - correlation);
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From the usual step between neighbours, which a burst or a lasting change does not move. */
static double steady_dispersion(const struct sample *s)
{
	double steps[NOISE_SLOTS];

	for (unsigned int i = 1; i < s->count; i++)
		steps[i - 1] = pow(s->rates[i] - s->rates[i - 1], 2) /
			       (1 / s->seconds[i] + 1 / s->seconds[i - 1]);
	qsort(steps, s->count - 1, sizeof(*steps), by_value);
	return steps[(s->count - 1) / 2] / MEDIAN_SQUARE;
}

/* Student's quantile for SIGMAS and @count samples, by its expansion in their number. */
static double quantile(unsigned int count)
{
	double z = SIGMAS, freedom = count - 1;

	return z + (pow(z, 3) + z) / (4 * freedom) +
	       (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * freedom * freedom);
}

/*
 * The variance of a rate over @seconds, by one side. D / T would overstate it for a stretch that is
 * short beside the side's slow swings, since no stretch can vary by more than those do.
 */
static double variance_over(const struct sample *fine, const struct sample *batches, bool steady,
			    double seconds)
{
	double by_batches = (steady ? steady_dispersion(batches) : dispersion(batches)) / seconds;

	return MIN(by_batches, products(fine, 0) / fine->all_seconds + steady_dispersion(fine) / seconds);
}

/*
 * The question is whether the side with the lower rate could have given the higher one. So all of its
 * variation is noise. A burst or a step on the other side is the change itself, and only that side's
 * steady variation counts.
 */
double noise_of_rates(const struct noise_slots slots[2], const struct noise_series *series)
{
	struct sample fine[2], batches[2];
	double noise = 0;

	if (!noise_is_known(slots))
		return NAN;
	for (int side = 0; side < 2; side++) {
		fine[side] = sample_of(&slots[side], series->ns[side], NOISE_SLOTS);
		batches[side] = sample_of(&slots[side], series->ns[side], BATCHES);
	}
	for (int side = 0; side < 2; side++) {
		bool steady = fine[side].mean > fine[!side].mean && has_enough(&slots[!side]);
		double variance = 0;

		if (!has_enough(&slots[side]))
			continue;
		for (int over = 0; over < 2; over++)
			variance += variance_over(&fine[side], &batches[side], steady, fine[over].all_seconds);
		noise = MAX(noise, quantile(batches[side].count) * sqrt(variance));
	}
	return MAX(noise, MAX(NOISE_FLOOR * MAX(fine[0].mean, fine[1].mean), FLOOR_OF_TIME * 1e9));
}

/* Both runs go through the same phases, so only what changes from one interval to the next is noise. */
double noise_of_totals(const struct noise_slots slots[2], const struct noise_series *series)
{
	double noise = 0, most_ns = 0, seconds = 0;
	struct sample fine[2];

	if (!noise_is_known(slots))
		return NAN;
	for (int side = 0; side < 2; side++) {
		fine[side] = sample_of(&slots[side], series->ns[side], NOISE_SLOTS);
		most_ns = MAX(most_ns, fine[side].mean * fine[side].all_seconds);
		seconds += fine[side].all_seconds;
	}
	for (int side = 0; side < 2; side++) {
		if (has_enough(&slots[side]))
			noise = MAX(noise, quantile(fine[side].count) *
					   sqrt(steady_dispersion(&fine[side]) * seconds));
	}
	noise = CLAMP(noise, NOISE_FLOOR * most_ns, MOST_OF_JOB * most_ns);
	return MAX(noise, FLOOR_OF_TIME * 1e9 * seconds / 2);
}
