// SPDX-License-Identifier: GPL-2.0
/* To preload: a launcher that has no name service. */

int PMPI_Publish_name(void);
int PMPI_Lookup_name(void);

int PMPI_Publish_name(void)
{
	return 1;
}

int PMPI_Lookup_name(void)
{
	return 1;
}
