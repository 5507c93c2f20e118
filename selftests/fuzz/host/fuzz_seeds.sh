#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every fuzz target takes all of its seeds. Those include the inputs that once found a fault.

. "$(dirname "$0")/../../lib/tap.sh"

for source in "$KTAU_SOURCE"/selftests/fuzz/fuzz_*.c; do
	program=$(basename "$source" .c)
	target=${program#fuzz_}
	check "$target has seeds" "$KTAU_SOURCE/selftests/fuzz/make-seeds" "$KTAU_BUILD" "$target" "$target"
	FUZZ_HISTORY=$PWD/$target/.history run "$KTAU_BUILD/selftests/fuzz/$program" "$target"/*
	is "and they keep its invariants" "$status" 0 || diag "$(tail -n 30 <<<"$err")"
done
finish
