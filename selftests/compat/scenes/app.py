# SPDX-License-Identifier: GPL-2.0
"""A thread that waits for a queue, which the main thread fills three times."""

import os
import queue
import threading
import time

jobs: "queue.Queue[int]" = queue.Queue()


def work() -> None:
    for _ in range(3):
        jobs.get()
        os.getppid()


def feed() -> None:
    for job in range(3):
        time.sleep(0.02)
        jobs.put(job)


worker = threading.Thread(target=work)
worker.start()
feed()
worker.join()
