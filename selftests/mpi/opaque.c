// SPDX-License-Identifier: GPL-2.0
/* To preload: an MPI that does not keep a message's size where its relatives do. */

int PMPI_Status_set_elements_x(void);
int PMPI_Get_elements_x(const void *status, long type, long *count);

int PMPI_Status_set_elements_x(void)
{
	return 0;
}

int PMPI_Get_elements_x(const void *status, long type, long *count)
{
	*count = 4242;
	return 0;
}
