# SPDX-License-Identifier: GPL-2.0
"""usage: kernel.py CASE: each case has the kernel do something known."""
import os
import queue
import sys
import threading
import time


def write_100(fd):
    for _ in range(100):
        os.write(fd, b"x")


def case_writes():
    fd = os.open(os.devnull, os.O_WRONLY)
    write_100(fd)
    os.write(fd, b"x")
    write_100(fd)


def long_nap():
    time.sleep(0.2)


def short_nap():
    """To the kernel this is the same place as long_nap(), and it adds too little for a sample."""
    time.sleep(0.03)


def naps():
    long_nap()
    short_nap()


def produce(items):
    time.sleep(0.1)
    items.put(1)
    time.sleep(0.1)


def consume():
    items = queue.Queue()
    producer = threading.Thread(target=produce, args=[items])
    producer.start()
    items.get()
    producer.join()


def case_waits():
    naps()
    consume()


def spin():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        for _ in range(10000):
            pass


def case_gil():
    threads = [threading.Thread(target=spin) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    globals()["case_" + sys.argv[1]]()
