// SPDX-License-Identifier: GPL-2.0
/* A second thread waits for a mutex that the first holds while it joins. */
#include <cstdio>
#include <mutex>
#include <thread>

namespace store {

template <class Key> struct Cache {
	long size;
	std::mutex guard;

	__attribute__((noinline)) void insert(Key key)
	{
		std::lock_guard<std::mutex> held(guard);	/* label: lock */
		size += key;
	}
};

Cache<int> cache;

}

int main()
{
	store::cache.guard.lock();
	std::thread second([] {
		std::puts("ready");
		std::fflush(stdout);
		store::cache.insert(1);				/* label: lambda */
		std::puts("done");
	});
	second.join();						/* label: join */
}
