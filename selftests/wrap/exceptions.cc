// SPDX-License-Identifier: GPL-2.0
// Throws through three functions, twice, with a rethrow on the way.
#include <cstdio>

namespace shapes {

struct Box {
	virtual ~Box() {}

	template <typename T> T scale(T by)
	{
		throw by;
	}
};

static int middle(Box *box)
{
	try {
		return box->scale(7);
	} catch (...) {
		throw;
	}
}

__attribute__((noinline)) int outer(Box *box)
{
	return middle(box) + 1;
}

// Its frame is larger than all that were unwound.
__attribute__((noinline)) void afterwards(int number)
{
	char text[4096];

	std::snprintf(text, sizeof(text), "%d", number);
	std::puts(text);
}

}

int main()
{
	shapes::Box *box = new shapes::Box;
	int caught = 0;

	for (int i = 0; i < 2; i++) {
		try {
			shapes::outer(box);
		} catch (int number) {
			caught += number;
		}
	}
	shapes::afterwards(caught);
	delete box;
	return 0;
}
