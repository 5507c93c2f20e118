// SPDX-License-Identifier: GPL-2.0
/* Four loops of two threads, in each of which the second thread takes ten times as long. */
#include <unistd.h>

static int solve(void)
{
	int done = 0;

#pragma omp parallel for num_threads(2) schedule(static)
	for (int i = 0; i < 2; i++) {
		usleep(i ? 10000 : 1000);
#pragma omp critical
		done++;
	}
	return done;
}

int main(void)
{
	for (int step = 0; step < 4; step++)
		solve();
	return 0;
}
