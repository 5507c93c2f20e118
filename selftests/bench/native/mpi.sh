# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What libktau-mpi adds to an 8-byte ping-pong over shared memory, in a run that times both.

. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

batches=1001 rounds=200

for flavour in "${mpi_flavours[@]}"; do
	for _ in 1 2 3 4 5; do
		MPI_YIELD=0 cost launch "$flavour" -np 2 ktau run --mpi --quiet -- \
			"$mpi_programs/pingpong-$flavour" $batches $rounds >/dev/null
		recorded $((2 * batches * rounds)) 'select(.name == "MPI_Recv")'
		echo "$(calc "$(field cost) - $(field plain)") $(field plain)"
	done >runs
	read -r added plain < <(sort -g runs | sed -n 3p)
	row "Ping-pong: added latency, $flavour" "$added" "its own" "$plain" \
		"<=$(awk "BEGIN { print ($plain > 1000 ? int($plain / 10) : 100) }")"
done
