// SPDX-License-Identifier: GPL-2.0
// A rethrown exception passes scopes, which end as usual, and bare enters, which do not.
#include <cstdio>
#include <stdexcept>

#include <ktau.h>

static void thrower()
{
	KTAU_SCOPE(__func__);

	ktau_enter(ktau_region("one"));
	ktau_enter(ktau_region("two"));
	ktau_enter(ktau_region("three"));
	throw std::runtime_error("thrown");
}

int main()
{
	try {
		KTAU_SCOPE("rethrower");

		try {
			thrower();
		} catch (...) {
			throw;
		}
	} catch (const std::exception &error) {
		std::puts(error.what());
	}
}
