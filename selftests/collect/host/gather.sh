#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# ktau gather, and ktaud under mpirun. Each rank has a working directory of its own, which stands for its node.

. "$(dirname "$0")/../daemon.sh"
. "$(dirname "$0")/../../mpi/mpi.sh"

# gather FLAVOUR OPTION...: ranks 1 and 2 share a node, and that of rank 3 has recorded nothing.
gather()
{
	# shellcheck disable=SC2016 # The rank's shell expands them.
	run launch "$1" -n 4 sh -c 'cd "node$(((${PMIX_RANK:-$PMI_RANK} + 1) / 2))" &&
		exec ktau gather "$@"' - "${@:2}"
}

mkdir node{0,1,2}
export KTAU_TRACE=1 KTAU_RUN=job
run env -C node0 subject calls 1
run env -C node1 subject calls 100000
run env -C node1 KTAU_RUN=other subject calls 7
once=$(stat -c %s node1/ktau.out/job/*.ktau | awk '{ printf "%d\\.[0-9]", $1 / 2 ^ 20 }')

run ktau gather
like "it needs a launcher" "$status $err" '^2 .*no launcher'

start_daemon --cap 1G
env -C node1 subject calls 20 touch ../ready await ../go >/dev/null 2>&1 &
wait_for test -s ready

for flavour in "${mpi_flavours[@]}"; do
	gather "$flavour" --run job -o "$flavour"
	# The small file of the running program is copied again if it grows between two ranks' offers.
	like "$flavour: the large file is copied once" "$status $err" \
		"^0 .*gathered (3 files .${once}[^M]+MiB.* 2 were|4 files .${once}[^M]+MiB.* 1 was) there"
	read_recording "node0/$flavour"
	recorded "with what a daemon still held" 'calls("work") == 100021'
done
touch go
finished $!

chmod 700 node1/ktau.out/other
chmod 600 node1/ktau.out/other/*
gather openmpi
is "a private run stays private" "$(stat -c %a node0/ktau.out/other{,/*} | xargs)" "700 600"
check "without options, rank 0 gets all runs, byte for byte" \
	diff -r node1/ktau.out/other node0/ktau.out/other
read_recording node0/ktau.out/job
recorded "beside its own" '.complete and calls("work") == 100021'
copy=(node0/ktau.out/other/*)
truncate -s +4096 "${copy[0]}"
gather openmpi
check "a larger copy that had not ended is replaced, as after --keep shrank the file" \
	diff -r node1/ktau.out/other node0/ktau.out/other
gather mpich -o /dev/null/runs
like "a place that cannot be written fails, and does not hang" "$status $err" \
	'^1 .*cannot make the copy /dev/null/runs'
gather mpich --run absent
like "so does a run that nobody has" "$status $err" '^1 .*no rank has a recording'
SLURM_JOB_ID=41 SLURM_STEP_ID=2 SLURM_PROCID=1 UCX_TLS=self,sm run ktau gather --mpi mpich
like "and an MPI that does not understand the launcher" "$status $err" '^1 .*rank 1 cannot reach rank 0'
ktau ctl stop
finished "$daemon"

defer run ktau ctl stop
for flavour in "${mpi_flavours[@]}"; do
	run launch "$flavour" -n 2 ktaud --detach
	is "$flavour: mpirun starts one ktaud on a node, and returns" \
		"$status $(grep -c 'running already' <<<"$err")" "0 1"
	rm -rf ktau.out
	KTAU_RUN='' KTAU_MPI_SYNC=200 run launch "$flavour" -n 2 "$mpi_programs/barriers-linked-$flavour"
	status_is "$flavour: it outlives that launcher, and collects for the ranks of the next" \
		'[.recordings[].run] | length == 2 and .[0] == .[1]'
	read_recording ktau.out
	recorded "$flavour: all that the analysis needs" '.complete and .job.analysed_ranks == 2'
	run launch "$flavour" -n 1 ktau ctl stop
	is "$flavour: and is stopped the same way" "$status $(ls daemon)" "0 "
done

finish
