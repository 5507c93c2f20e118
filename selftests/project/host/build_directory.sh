#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A build stays in its own directory, and "make clean" removes nothing else. No command of make's is run.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

dry_make()
{
	run env -u MAKEFLAGS make -n -C "$KTAU_SOURCE" "$@"
}

for directory in '' 'two words'; do
	dry_make O="$directory" clean
	like "O='$directory' is refused" "$status $err" "^2 .*O is \"$directory\"; name a directory"
done

ln -s "$KTAU_SOURCE" link
for directory in . .. / "$scratch/link/"; do
	dry_make O="$directory" clean
	like "make clean keeps ${directory#"$scratch/"}" "$status $err" '^2 .*holds the source'
done

mkdir made
for directory in made absent; do
	dry_make O="$scratch/$directory" clean
	like "but not a directory for builds, $directory" "$status $out" "^0 .*rm -rf $scratch/$directory"
done

mkdir mocks
printf '#!/bin/sh\necho "$*" >&2\n' | install /dev/stdin mocks/make
# shellcheck disable=SC2016 # The inner shell expands it.
run env PATH="$scratch/mocks:$PATH" O="$scratch/new/deep" bash -c '. "$KTAU_SOURCE/tools/vm/lib.sh" && make_user all'
like "the scripts name a directory whose parent is yet to be made" "$status $err" "^0 .* O=[^ ]*/new/deep all$"

finish
