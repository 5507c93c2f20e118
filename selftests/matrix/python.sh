#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154 # tools/vm/lib.sh sets the cache.
#
# One build of KTAU serves other versions of Python than Debian's. They come from conda-forge.

. "$(dirname "$0")/../python/checks.sh"

# fetch_python NAME PACKAGE: print the path of its interpreter.
fetch_python()
(
	# shellcheck source=/dev/null # What it sets is for this subshell alone.
	. "$KTAU_SOURCE/tools/vm/lib.sh"
	command -v micromamba >/dev/null ||
		die "micromamba is missing; install it, since this test takes its Pythons from conda-forge"
	dir=$(cached "conda/python$1" "$2" micromamba create --quiet --yes \
		--prefix "$cache/conda/python$1/env" --override-channels -c conda-forge "$2") &&
		echo "$dir/env/bin/python"
)

for release in ${KTAU_PYTHONS:-3.9 3.10 3.12 3.13 3.14 3.15}; do
	python=$(fetch_python "$release" "python=$release") || { fail "Python $release is installed"; continue; }
	check_python
	[ "$release" != 3.13 ] || KTAU_PYTHON=$python check "3.13: with the kernel module" \
		"$KTAU_SOURCE/selftests/run" 6.12 python_kernel
done

for misfit in '3.8 python=3.8 old_python' '3.14t python-freethreading=3.14 other_python'; do
	read -r release package reason <<<"$misfit"
	measure --python -- "$(fetch_python "$release" "$package")" "$programs/flow.py" calls
	is "$release runs unwrapped" "$status $out $(query '.unwrapped_programs[].reason')" "0 55 $reason"
done

finish
