#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The module installs with pip and with make, and works without the checkout. Nothing is downloaded.
# runs: once

. "$(dirname "$0")/../lib.sh"

export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
unset MAKEFLAGS CFLAGS

# install VENV ARGUMENT...: the system's pip and setuptools serve a new virtual environment.
install()
{
	$python -m venv --without-pip --system-site-packages "$1" &&
		"$1/bin/python" -m pip install --no-build-isolation "${@:2}"
}

# works NAME LIBRARY COMMAND...: that Python has the module, which uses only that libktau.
works()
{
	measure -- "${@:3}" "$programs/api.py" libraries
	is "$1" "$status $out $(calls step)" "0 $2 1" || diag "$err"
}

check "make install" flock "$KTAU_BUILD/.lock" make -s -C "$KTAU_SOURCE" \
	O="$(realpath --relative-base="$KTAU_SOURCE" "$KTAU_BUILD")" install PREFIX="$scratch/prefix"
installed=$scratch/prefix/bin:$PATH
PATH=$installed PYTHONPATH=$(echo prefix/lib*/python3.*/site-packages) works "its module finds its library" \
	"$scratch/prefix/lib/libktau.so.1" "$python"
PATH=$installed measure --python -- "$python" "$programs/flow.py" calls
is "and its tool the hooks" "$(counted flow.leaf)" 15

if [[ $("$python" -c 'import setuptools; print(setuptools.__version__)') == [45]?.* ]]; then
	skip "pip" "setuptools is older than 61"
	finish
fi

# The library is built twice, and that is quicker without the optimizer.
export CFLAGS=-O0

mkdir source
tar -C "$KTAU_SOURCE" --exclude-from="$KTAU_SOURCE/.gitignore" -c COPYING Documentation LICENSES MANIFEST.in \
	Makefile include libktau pyproject.toml python setup.py tools | tar -C source -x
git -C source init -q
git -C source add .
git -C source -c user.name=ktau -c user.email=ktau@ktau.example commit -q -m Source

check "pip installs from a git URL" install from-git "git+file://$scratch/source"
check "a wheel is built by way of a source archive" "$python" -m build --no-isolation --outdir dist source
like "one wheel serves every Python from 3.9 on" "$(echo dist/*.whl)" \
	"^dist/$(ktau --version | tr ' ' -)-cp39-abi3-linux_$(uname -m).whl$"
check "pip installs it" install from-wheel dist/*.whl
rm -rf source

for venv in from-git from-wheel; do
	works "$venv has its own libktau" "$(echo "$scratch/$venv"/lib/python3*/site-packages/ktau/libktau.so.1)" \
		$venv/bin/python
done
measure --python -- from-wheel/bin/python "$programs/api.py" libraries
is "under --python, only the tool's is loaded" "$status $out $(calls step) $(counted api.case_libraries)" \
	"0 $KTAU_BUILD/lib/libktau.so.1 1 1"

finish
