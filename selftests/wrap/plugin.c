// SPDX-License-Identifier: GPL-2.0
/* Built twice, with another NAME at the same place. */
void plugin_entry(int times);

static void NAME(void)
{
}

void plugin_entry(int times)
{
	while (times--)
		NAME();
}
