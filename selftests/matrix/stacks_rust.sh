#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The stacks of Rust, whose compiler is too large for CI.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/unwind/labels.sh"

PATH=$KTAU_BUILD/selftests/unwind:$PATH
library='( [^;]*\*( \([^;]*\))?;)+'

type -P rustc >/dev/null || (. "$KTAU_SOURCE/tools/vm/lib.sh" && install_packages rustc) >&2

for mangling in "" -Csymbol-mangling-version=v0; do
	rustc -O -g $mangling -o sleeper "$KTAU_SOURCE/selftests/unwind/sleeper.rs"
	run stacks_of ./sleeper
	like "Rust has its paths and lines, and its standard library is marked $mangling" "$out" \
		"^\{sleeper::TABLE\}$library sleeper::store::update $(at sleeper.rs lock) sleeper::main $(at sleeper.rs main)$library main;$library$"
	strip -g sleeper
	run stacks_of ./sleeper
	like "likewise without debug data $mangling" "$out" \
		"^\{sleeper::TABLE\}$library sleeper::store::update; sleeper::main;"
done

finish
