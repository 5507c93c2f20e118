# SPDX-License-Identifier: MIT
"""Has the Makefile build the extension module, and the copy of libktau that a wheel carries."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def make_variable(name: str) -> str:
    """The value that the Makefile assigns."""
    return str(re.findall(rf"^{name} := (.*)", Path("Makefile").read_text("utf-8"), re.M)[0])


class BuildWithMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as build:
            module = f"{build}/lib/python3/site-packages/ktau/_ktau.abi3.so"
            command = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"O={build}",
                       f"PYTHON={sys.executable}", "PYTHON_RUNPATH=$$ORIGIN", module]
            if not shutil.which("make") or subprocess.call(command):
                sys.exit("ktau: the build failed. It needs make, a C compiler, and the headers of "
                         "Python and liburcu. On Debian, run: "
                         "apt install make gcc python3-dev liburcu-dev")
            shutil.copy(module, target)
            shutil.copy(Path(build, "lib", make_variable("SONAME")), target.parent)


setup(
    version=make_variable("KTAU_RELEASE"),
    license_files=["LICENSES/MIT"],
    ext_modules=[Extension("ktau._ktau", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp39"}},
)
