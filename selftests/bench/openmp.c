// SPDX-License-Identifier: GPL-2.0
/*
 * openmp THREADS: print the nanoseconds of an empty parallel region in the best of many batches.
 * On a busy machine the threads seldom run at once, so the batches are short and end on time.
 */
#include <err.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCH	50
#define LIMIT_S	0.3

int main(int argc, char **argv)
{
	double best_s = 1e9, end_s = omp_get_wtime() + LIMIT_S;
	long regions = 0;

	if (argc != 2)
		errx(2, "give the number of threads");
	omp_set_num_threads(atoi(argv[1]));
	do {
		double start_s = omp_get_wtime(), took_s;

		for (int i = 0; i < BATCH; i++) {
#pragma omp parallel
			__asm__ volatile("");
		}
		took_s = (omp_get_wtime() - start_s) / BATCH;
		best_s = took_s < best_s ? took_s : best_s;
		regions += BATCH;
	} while (omp_get_wtime() < end_s);
	printf("cost %.1f\nregions %ld\n", best_s * 1e9, regions);
	return 0;
}
