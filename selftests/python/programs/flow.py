# SPDX-License-Identifier: GPL-2.0
"""usage: flow.py CASE: each case makes a known number of calls, in one of Python's ways."""
import asyncio
import json
import multiprocessing
import subprocess
import sys
import threading


def leaf():
    pass


def twice():
    leaf()
    leaf()


class Table:
    def __getitem__(self, key):
        return key

    @property
    def size(self):
        return 1


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def case_calls():
    for _ in range(3):
        twice()
    sum(leaf() or 0 for _ in range(4))
    [leaf() for _ in range(5)]
    print(fibonacci(10))


def read_table(table):
    return table[0] + table.size


def case_hot():
    """The interpreter specializes hot code, and then takes other ways into a function."""
    for table in [type("Plain", (list,), {"size": 1})([0])] * 100 + [Table()] * 5000:
        read_table(table)


def numbers():
    for number in range(3):
        leaf()
        yield number


def delegate():
    yield from numbers()


def case_generators():
    for _ in delegate():
        twice()


def stubborn():
    while True:
        try:
            yield
        except KeyError:
            leaf()


def case_throw():
    generator = stubborn()
    next(generator)
    generator.throw(KeyError())
    generator.close()


def fail(depth):
    if not depth:
        raise KeyError(depth)
    fail(depth - 1)


def case_exceptions():
    for _ in range(3):
        try:
            fail(2)
        except KeyError:
            leaf()


def case_uncaught():
    fail(0)


async def task():
    for _ in range(2):
        leaf()
        await asyncio.sleep(0)


def case_asyncio():
    loop = asyncio.new_event_loop()
    loop.run_until_complete(asyncio.wait([loop.create_task(task()) for _ in range(5)]))
    loop.close()


def case_threads():
    threads = [threading.Thread(target=twice) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def case_processes():
    children = [multiprocessing.get_context(sys.argv[2]).Process(target=twice) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()


def case_subprocess():
    subprocess.run(f"'{sys.executable}' -I '{__file__}' calls", shell=True, check=True)


def encode(item):
    return 1


def case_library():
    for _ in range(3):
        json.dumps([object()], default=encode)


def descend(depth):
    return depth and 1 + descend(depth - 1)


def case_deep():
    sys.setrecursionlimit(300000)
    print(descend(200000))
    twice()


def count_levels():
    try:
        return 1 + count_levels()
    except RecursionError:
        return 0


def case_limit():
    print(count_levels())


if __name__ == "__main__":
    globals()["case_" + sys.argv[1]]()
