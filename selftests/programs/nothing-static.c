// SPDX-License-Identifier: GPL-2.0
/* The cheapest program to exec. */

int main(void)
{
	return 0;
}
