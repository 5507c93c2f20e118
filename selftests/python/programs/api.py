# SPDX-License-Identifier: GPL-2.0
"""usage: api.py CASE: each case uses a part of the module ktau, and prints what it got."""
import asyncio
import contextlib
import inspect
import os
import pickle
import sys
import threading

import ktau


def outcome(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__


@ktau.region("adding")
def add(a, b=1):
    """Add two numbers."""
    return a + b


class Model:
    @ktau.region
    def fit(self):
        with ktau.region("inner"):
            raise KeyError

    @ktau.region
    @staticmethod
    def load():
        return 7


def case_regions():
    step = pickle.loads(pickle.dumps(ktau.region("step")))
    for _ in range(3):
        with step:
            add(1, b=2)
            outcome(Model().fit)
    print(add(1), add.__doc__, inspect.signature(add), Model().load())


@ktau.region("echo")
def echo():
    try:
        yield (yield 1)
    except KeyError:
        yield "caught"
    return "end"


@ktau.region("fetch")
async def fetch():
    await asyncio.sleep(0)
    return 5


@ktau.region("stream")
async def stream():
    yield 1
    await asyncio.sleep(0)
    yield 2


async def gather():
    return await asyncio.gather(fetch(), fetch()), [item async for item in stream()]


def case_resumable():
    steps = echo()
    print(next(steps), steps.send(2), steps.throw(KeyError), outcome(next, steps),
          asyncio.run(gather()), inspect.iscoroutinefunction(fetch))


def work():
    pass


async def serve(name):
    with ktau.region(name):
        for _ in range(2):
            await asyncio.sleep(0)
        work()


async def serve_both():
    await asyncio.gather(serve("a"), serve("b"))


def case_tasks():
    asyncio.run(serve_both())


@contextlib.contextmanager
def timed(name):
    with ktau.region(name):
        yield


def case_wrapped():
    with timed("outer"), contextlib.ExitStack() as stack:
        stack.enter_context(ktau.region("stacked"))
        work()


def case_notes():
    for number in 1, 2, 6:
        ktau.value("size", number)
    ktau.mark("here")  # place: mark
    ktau.metadata("input", "größe")
    print(ktau.control(False), end=" ")
    add(1)
    print(ktau.control(True), ktau.flush())


def case_refusals():
    print(*(outcome(ktau.region, name) for name in ["", "a\0b", "x" * 65536, 3, None, Model]),
          outcome(ktau.value, "size", "3"))


def case_counters():
    fd = os.open(os.devnull, os.O_WRONLY)
    with ktau.Counters("sys_write, user") as counters:
        for _ in range(100):
            os.write(fd, b"x")
        print(counters.read()["sys_write"].calls, *counters.names, counters.missing)
    print(outcome(counters.read))


def case_quiet():
    counters = ktau.Counters("sys_*")
    calls = [0] * 100
    for _ in range(2):
        for i in range(len(calls)):
            calls[i] = sum(reading.calls for reading in counters.read().values())
    print(calls[-1] - calls[0])


def case_misuse():
    counters = ktau.Counters("user")
    thread = threading.Thread(target=lambda: print(outcome(counters.read), end=" "))
    thread.start()
    thread.join()
    print(outcome(ktau.Counters, "no_such_event"))


def case_libraries():
    with ktau.region("step"), open("/proc/self/maps") as maps:
        print(*{line.split()[-1] for line in maps if "libktau.so" in line})


if __name__ == "__main__":
    globals()["case_" + sys.argv[1]]()
