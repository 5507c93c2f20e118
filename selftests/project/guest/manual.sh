#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The demo works, and the examples of finding a slowdown give the results that the manual shows.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

export LD_LIBRARY_PATH=$KTAU_BUILD/lib

# The programs were built outside the emulator, and host/examples.sh runs the compiler's lines.
# shellcheck disable=SC2317 # The examples call it.
cc()
{
	[[ $* =~ -o\ ([a-z]+) ]] && cp "$KTAU_BUILD/examples/${BASH_REMATCH[1]}" .
}

OUT=$scratch run "$KTAU_SOURCE/tools/vm/demo"
is "the demo succeeds" "$status" 0 || diag "$err"
like "it reports the example's regions" "$out" 'save +4 .*step: 100 calls'
like "and finds sqlite3's syncs" "$(xargs -d '\n' <<<"$out" | tr -s ' ')" \
	'Its findings.* [1-5]\. [0-9.]+ m?s \([0-9]+%\) waiting for the disk in 204 calls of fdatasync'
check "and leaves two timelines and a web page" test -s checkpoint.pftrace -a -s sqlite3.pftrace -a -s sqlite3.html

# On a disk with no delay, the emulated system calls would take as long as the syncs.
mkdir disk
"$KTAU_SOURCE/tools/vm/disk" disk && defer "$KTAU_SOURCE/tools/vm/disk" -u "$scratch/disk"
cd disk || exit

follow getting-started.md
like "the import's syncs are the first finding" "$shown" $'\n1\\. [^\n]*disk in 404 calls of fdatasync'
like "the tree shows the wait for a commit" "$shown" 'ext4_sync_file \[k\].*jbd2_log_wait_commit \[k\]'
like "the fix leaves four syncs" "$shown" 'sys_fdatasync [^>]* 404 -> 4[^0-9]'

follow slowdown.md
like "the program with regions has its steps" "$(ktau report --region step ktau.out)" 'step: 100 calls'
ktau report --json before >report.json
json "the table's saver waits for the disk" report.json \
	'any(.threads[].regions[0].waits[]; .reason == "disk" and (.object // "" | endswith("/table.bin")))'

follow reference/library.md
like "the program with counters counts its sleeps" "$shown" 'sys_clock_nanosleep +10 calls'

cd "$scratch" || exit
followed_all
finish
