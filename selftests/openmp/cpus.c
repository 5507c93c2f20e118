// SPDX-License-Identifier: GPL-2.0
/* When preloaded, it makes a machine seem to have two CPUs. A thread that sleeps is on the second. */

int omp_get_num_procs(void);

int omp_get_num_procs(void)
{
	return 2;
}
