#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's examples that need no module work as they are written, with an installed KTAU.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

# shellcheck disable=SC2317 # The examples call them.
{
	mpirun() { launch openmpi "$@"; }
	mpicc() { mpicc.openmpi "$@"; }
}

check "KTAU installs" flock "$KTAU_BUILD/.lock" env -u MAKEFLAGS make -s -C "$KTAU_SOURCE" \
	O="$(realpath --relative-base="$KTAU_SOURCE" "$KTAU_BUILD")" install PREFIX="$scratch/prefix"
export PATH=$scratch/prefix/bin:$PATH PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig
cp "$KTAU_SOURCE"/Documentation/examples/*.c .

follow slowdown.md
like "the example with regions has its steps" "$(ktau report --region step)" 'step: 100 calls'
is "and the readers' wait is on the line that the page shows" \
	"$(sed -n "$(grep -om1 'look_up (lookup.c:[0-9]*' "$KTAU_SOURCE/Documentation/slowdown.md" | cut -d : -f 2)p" lookup.c)" \
	$'\t\tpthread_mutex_lock(&table_lock);'

save_sources reference/library.md
follow reference/library.md
like "the programs in C and in Fortran have their regions" "$shown$(ktau report --region step)" \
	'step: 100 calls.*step: 1 call'

mkdir tree
cat >ring.c <<'END'
#include <mpi.h>

int main(void)
{
	return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize();
}
END
follow reference/wrappers.md
like "the wrappers see a file and a function" "$(ktau report --json ktau.out/*)" 'out\.tar.*look_up|look_up.*out\.tar'
like "and the linked one sees both ranks" "$(ktau report)" 'Job: 2 ranks'

KTAU_TRACE=1 ./app &>/dev/null
follow reference/exports.md
check "the exports are written" test -s t.pftrace -a -s t.pb.gz -a -s t.folded -a -s traces/tau.trc
follow reference/json.md
follow reference/tau.md
check "and so are TAU's profiles" test -s profile.0.0.0

export KTAU_DAEMON=$scratch/daemon
defer eval 'ktau ctl stop &>/dev/null'
follow reference/recording.md
like "the daemon's copy is reported" "$shown" 'Run: +so-far/'
follow cluster.md

followed_all
finish
