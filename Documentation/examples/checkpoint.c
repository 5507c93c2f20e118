// SPDX-License-Identifier: MIT
/*
 * Regions: a solver that saves its grid now and then. Which steps are slow, and why?
 *
 *	cc checkpoint.c -o checkpoint $(pkg-config --cflags --libs ktau)
 *	ktau run -- ./checkpoint
 */
#include <err.h>
#include <fcntl.h>
#include <ktau.h>
#include <stdlib.h>
#include <unistd.h>

#define CELLS	(32 << 10)
#define STEPS	100

static void relax(float *grid)
{
	KTAU_SCOPE("relax");

	for (int i = 1; i < CELLS - 1; i++)
		grid[i] = (grid[i - 1] + grid[i + 1] + 1) / 2;
}

static void save(const float *grid)
{
	KTAU_SCOPE("save");
	int fd = open("grid.bin", O_WRONLY | O_CREAT | O_TRUNC, 0666);
	ssize_t size = CELLS * sizeof(*grid);

	if (fd < 0 || write(fd, grid, size) != size || fsync(fd) || close(fd))
		err(1, "grid.bin");
}

int main(void)
{
	float *grid = calloc(CELLS, sizeof(*grid));

	if (!grid)
		err(1, "calloc");
	for (int step = 1; step <= STEPS; step++) {
		KTAU_SCOPE("step");

		relax(grid);
		if (step % 25 == 0)
			save(grid);
	}
	free(grid);
	return 0;
}
