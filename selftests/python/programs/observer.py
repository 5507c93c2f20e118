# SPDX-License-Identifier: GPL-2.0
"""Prints what a program's own profiler and tracer see of three calls."""
import cProfile
import pstats
import sys


def leaf():
    return 1


def thrice():
    for _ in range(3):
        leaf()


def watch(install):
    events = []

    def hook(frame, event, argument):
        events.append(f"{frame.f_code.co_name}:{event}")
        return hook

    install(hook)
    thrice()
    install(None)
    print(*events)


print(sys.getprofile(), sys.gettrace())
watch(sys.setprofile)
watch(sys.settrace)
profile = cProfile.Profile()
profile.runcall(thrice)
print([row[0] for place, row in pstats.Stats(profile).stats.items() if place[2] == "leaf"])
thrice()
