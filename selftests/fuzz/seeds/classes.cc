// SPDX-License-Identifier: GPL-2.0
/* A seed for fuzz_binaries.c, with the scopes of C++. It includes no header, and so stays small. */
namespace store {
namespace {

struct base {
	int lock;
};

struct shelf : base {
	long _M_elems[4];

	__attribute__((noinline)) long take(int which)
	{
		auto twice = [&]() __attribute__((noinline)) { return 2 * _M_elems[which]; };

		return twice() + lock++;
	}
} shelves[2];

}

long first(int which)
{
	return shelves[which % 2].take(which) + 1;
}

}
