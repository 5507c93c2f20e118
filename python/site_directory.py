# SPDX-License-Identifier: MIT
"""usage: site_directory.py PREFIX

Print where this Python's extension modules belong, relative to PREFIX.
"""
import os
import site
import sys
import sysconfig


def site_directory(prefix: str) -> str:
    """A directory that Python searches if there is one, and otherwise the usual one."""
    for searched in site.getsitepackages():
        below = os.path.relpath(searched, prefix)
        if below.split(os.sep)[0] in ("lib", "lib64") and below.count(os.sep) == 2:
            return below
    usual = sysconfig.get_path("platlib", "posix_prefix", {"platbase": "/"})
    return usual.lstrip("/")


if __name__ == "__main__":
    print(site_directory(os.path.expanduser(sys.argv[1])))
