# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Starting MPI jobs that stay on this machine: over shared memory, with the launcher on loopback.

# shellcheck disable=SC2034 # The tests read them.
{
	mpi_flavours=(openmpi mpich)
	mpi_programs=$KTAU_BUILD/selftests/mpi/programs
	mpi_helpers=$KTAU_BUILD/selftests/mpi
}

# launch FLAVOUR ARG...: that MPI's mpirun, with a limit for a job that hangs. Those that are not
# Debian's are in $mpi_prefix.
launch()
{
	local limit=(timeout -k 10 "${MPI_LIMIT_S:-240}") mpirun=${mpi_prefix:+$mpi_prefix/bin/mpirun}

	case $1 in
	openmpi*)
		# Version 5, which has no orted, refuses loopback. On one node it has no daemon to talk to.
		[ ! -e "${mpi_prefix:-/usr}/bin/orted" ] || set -- "$1" --mca oob_tcp_if_include lo "${@:2}"
		"${limit[@]}" "${mpirun:-mpirun.openmpi}" --allow-run-as-root --oversubscribe \
			--bind-to none --mca pml ob1 --mca btl self,vader --mca osc sm \
			--mca btl_vader_single_copy_mechanism none \
			--mca mpi_yield_when_idle "${MPI_YIELD:-1}" "${@:2}"
		;;
	mpich*)
		UCX_TLS=self,sm "${limit[@]}" "${mpirun:-mpirun.mpich}" -hosts 127.0.0.1 -iface lo "${@:2}"
		;;
	intel*)
		PATH=$mpi_prefix/bin:$PATH I_MPI_ROOT=$mpi_prefix I_MPI_FABRICS=shm I_MPI_PIN=0 \
			"${limit[@]}" "$mpirun" -hosts 127.0.0.1 -localhost 127.0.0.1 "${@:2}"
		;;
	mock*)
		"${limit[@]}" "$KTAU_SOURCE/selftests/mpi/mock-launcher" "${1#mock-}" \
			"$mpi_prefix/bin/mpiexec.gforker" "${@:2}"
		;;
	esac </dev/null
}

# matched RUN: match its messages as the format says; print "FROM TO TAG SENT RECEIVED FLIGHT-NS".
matched()
{
	"$mpi_helpers/messages" "$1" | sort -s -k 6,6n -k 7,7n | awk '
		$1 == "send" || $1 == "receive" {
			key = $2 " " $3 " " $4 SUBSEP $5 SUBSEP (++count[$1, $2, $3, $4, $5])
			keys[key] = $2 " " $3 " " $4
			bytes[key, $1] = $8
			time[key, $1] = $7
		}
		END {
			for (key in keys)
				printf "%s %s %s %.0f\n", keys[key], bytes[key, "send"],
				       bytes[key, "receive"], time[key, "receive"] - time[key, "send"]
		}'
}

# in_order RUN: how many of those arrived after they left, within the error that report.json states.
in_order()
{
	matched "$1" | awk -v error="$(jq .job.clock.error_ns report.json)" '$6 >= -error' | wc -l
}
