# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Starting MPI jobs that stay on this machine: over shared memory, with the launcher on loopback.

# shellcheck disable=SC2034 # The tests read them.
{
	mpi_flavours=(openmpi mpich)
	mpi_programs=$KTAU_BUILD/selftests/programs/mpi
	mpi_helpers=$KTAU_BUILD/selftests/mpi
}

# launch FLAVOUR ARG...: that MPI's mpirun, with a limit for a job that hangs.
launch()
{
	local limit=(timeout -k 10 240)

	case $1 in
	openmpi)
		"${limit[@]}" mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none \
			--mca pml ob1 --mca btl self,vader --mca osc sm --mca oob_tcp_if_include lo \
			--mca btl_vader_single_copy_mechanism none \
			--mca mpi_yield_when_idle "${MPI_YIELD:-1}" "${@:2}"
		;;
	mpich)
		UCX_TLS=self,sm "${limit[@]}" mpirun.mpich -hosts 127.0.0.1 -iface lo "${@:2}"
		;;
	esac </dev/null
}
