#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau run --mpi, ktaud and ktau gather under Debian's Slurm, which is unpacked only in the guest.

. "$(dirname "$0")/../lib/own_guest.sh"

if ! in_guest; then
	KTAU_SLURM=$(
		. "$KTAU_SOURCE/tools/vm/lib.sh"
		cached slurm 1 unpack "$(host_suite)/amd64" slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2
	) || exit
	export KTAU_SLURM
fi
move_to_guest

. "$(dirname "$0")/../lib/recording.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

start_slurm()
{
	cp -a "$KTAU_SLURM"/usr/{bin,sbin,lib} /usr
	ln -s slurmstepd-wlm /usr/sbin/slurmstepd
	mkdir -p /etc/{slurm,munge} /{run,var/lib,var/log}/munge /var/spool/slurm{d,ctld}
	echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
	cat >/etc/slurm/slurm.conf <<-CONF
		ClusterName=guest
		SlurmctldHost=localhost
		StateSaveLocation=/var/spool/slurmctld
		ProctrackType=proctrack/linuxproc
		MessageTimeout=100
		SlurmdParameters=config_overrides
		NodeName=localhost CPUs=2 State=IDLE
		PartitionName=all Nodes=ALL Default=YES
	CONF
	# Slurm resolves no name on a machine whose only address is 127.0.0.1.
	(exec -a ip /dev/.busybox address add 127.0.0.2/8 dev lo)
	echo 127.0.0.1 localhost >/etc/hosts
	mungekey && munged --force || return
	slurmctld-wlm -D >slurmctld.log 2>&1 &
	slurmd-wlm -D >slurmd.log 2>&1 &
	wait_for as_user sinfo >/dev/null 2>&1
}

# srun ARG...: as the user, in the job.
srun()
{
	as_user timeout -k 10 900 srun --jobid "$job" "$@" </dev/null
}

# step FLAVOUR ARG...
step()
{
	local -A plugin=([openmpi]=pmix [mpich]=pmi2 [none]=none)

	srun --overlap --mpi="${plugin[$1]}" "${@:2}"
}

export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 UCX_TLS=self,sm
export KTAU_MPI_SYNC=600 SLURM_PMIX_TIMEOUT=900
unset KTAU_DAEMON
add_user
chown "$guest_uid" .
start_slurm || { echo "Bail out! Slurm does not start."; diag "$(tail slurm*.log)"; exit 1; }
job=$(as_user salloc --no-shell -n 2 2>&1 | sed -n 's/.*Granted job allocation //p')

for flavour in "${mpi_flavours[@]}"; do
	barriers=$mpi_programs/barriers-$flavour
	run step "$flavour" -n 2 ktau run --mpi -o "$flavour" -- "$barriers"
	is "$flavour: the job prints one summary" "$status $(grep -c '^Job: 2 ranks' <<<"$err")" "0 1" ||
		diag "$err"
	like "$flavour: its ranks share a run named for the step, and leave nothing else there" \
		"$(find "$flavour" -mindepth 2 -printf '%P ')" \
		"^((slurm-|mpi-slurm\.pmix\.)$job\.[0-9]+/[0-9a-f-]+\.ktau ){2}$"
	read_recording "$flavour"
	recorded "$flavour: they measure their clocks" \
		'.complete and calls("MPI_Barrier") == 6 and .job.clock.state == "measured"'

	printf '0 ktau run --mpi -o %s -- %s\n1 %s\n' "half-$flavour" "$barriers" "$barriers" >ranks.conf
	KTAU_MPI_SYNC=1 run step "$flavour" -n 2 --multi-prog ranks.conf
	like "$flavour: an untraced rank does not hang it" "$status $err" "^0 .*Only 1 of the job's 2 ranks"
done

ln -s "$mpi_programs/barriers-openmpi" app
follow cluster.md
daemon=$!
followed_all
like "the manual's job has its report, and its daemon runs as a step" "$shown" 'Job: 2 ranks.*ktaud'
rm -r ktau.out
run step none -n 2 env KTAU_RECORD=1 subject calls 20 raise 9
step none -n 1 ktau ctl --json >status.json
json "it holds the data of another step's killed tasks" status.json \
	'[.recordings[] | .run] | length == 2 and .[0] == .[1] and (.[0] | startswith("slurm-"))'

for flavour in "${mpi_flavours[@]}"; do
	run step "$flavour" -n 2 ktau gather -o "gathered-$flavour"
	like "$flavour: gather finds its MPI" "$status $err" '^0 .*gathered 2 files.* from 2 ranks'
	read_recording "gathered-$flavour"
	recorded "$flavour: and copies the run" 'calls("work") == 40'
done

step none -n 1 env KTAU_RUN=cut KTAU_RECORD=1 subject calls 9 touch ready await never 2>/dev/null &
wait_for test -s ready
as_user scancel "$job"
finished $daemon
read_recording ktau.out/cut
recorded "when the job is cancelled, the daemon writes what it has" 'calls("work") == 9'

[ "$tap_failures" = 0 ] || diag "$(tail -n 20 slurm{ctl,}d.log)"
finish
