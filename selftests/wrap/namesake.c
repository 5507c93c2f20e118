// SPDX-License-Identifier: GPL-2.0
/* functions.c has a helper() too. */
void call_namesake(void);

static void helper(void)
{
}

void call_namesake(void)
{
	helper();
}
