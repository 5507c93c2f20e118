// SPDX-License-Identifier: GPL-2.0
/* openmp THREADS BATCHES REGIONS: print the nanoseconds of an empty parallel region in the best batch. */
#include <err.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	double best_s = 1e9;

	if (argc != 4)
		errx(2, "give the threads, the batches and the regions in each");
	omp_set_num_threads(atoi(argv[1]));
	for (int batch = 0, regions = atoi(argv[3]); batch < atoi(argv[2]); batch++) {
		double start_s = omp_get_wtime(), took_s;

		for (int i = 0; i < regions; i++) {
#pragma omp parallel
			__asm__ volatile("");
		}
		took_s = (omp_get_wtime() - start_s) / regions;
		best_s = took_s < best_s ? took_s : best_s;
	}
	printf("cost %.1f\n", best_s * 1e9);
	return 0;
}
