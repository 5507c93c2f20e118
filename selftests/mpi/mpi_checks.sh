# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # tap.sh and the test set them.
#
# What must hold under every MPI. A test sets $flavour, and $barriers to that flavour's program.

. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

traced=(ktau run --mpi --)
export KTAU_MPI_SYNC=200

# job ARG...: launch it afresh, and leave its report in report.json.
job()
{
	rm -rf ktau.out ./*.log
	run launch "$flavour" "$@"
	ktau report --json >report.json 2>report.err
	[ "$status" = 0 ] || diag "$err"
}

# launcher_crashed NAME: skip NAME if the job failed because mpirun crashes on any two programs,
# as Debian 13's Open MPI does.
launcher_crashed()
{
	[ "$status" != 0 ] || return
	! launch "$flavour" -np 1 true : -np 1 true &>/dev/null &&
		skip "$flavour: $1" "mpirun crashes on a job of two programs, also without KTAU"
}

# calls REGION: "RANK:CALLS" for each thread that has it.
calls()
{
	jq -r --arg name "$1" '[.threads[] | .rank as $rank | .regions[] | select(.name == $name) |
		"\($rank):\(.calls)"] | join(" ")' report.json
}

# messages: "FROM TO TAG SENT RECEIVED" for each message of the run.
messages()
{
	matched ktau.out | cut -d ' ' -f 1-5 | sort
}

# announced: the same, as the program "transfers" logged it.
announced()
{
	awk '$1 == "message" { print $2, $3, $4, $5, $5 }' transfers.log | sort
}

test_transfers()
{
	KTAU_TRACE=1 job -np 3 "${traced[@]}" "$mpi_programs/transfers-$flavour"
	is "$flavour: a program with every kind of transfer runs" "$status" 0
	is "$flavour: each message meets its own receive" "$(messages)" "$(announced)"
	is "$flavour: none arrives before it left" "$(in_order ktau.out)" "$(grep -c ^message transfers.log)"
	is "$flavour: one-sided transfers have their target and size" \
		"$("$mpi_helpers/messages" ktau.out | awk '/^(put|get)/ { print $1, $2, $3, $4, $8 }' | sort)" \
		"$(grep -E '^(put|get)' transfers.log | sort)"
	is "$flavour: MPI-IO is a region, and the MPI calls inside it are not" \
		"$(calls MPI_File_write_at_all), $(calls MPI_Comm_dup), $(calls MPI_Bcast)" \
		"0:1 1:1 2:1, 0:2 1:2 2:2, "
	json "$flavour: the ranks share a run, and nothing is lost" report.json \
		'.complete and .lost == {} and .job.analysed_ranks == 3 and (.runs | length == 1)'
	json "$flavour: the collectives of part of the ranks are judged too" report.json \
		'.job.collectives[] | select(.name == "MPI_Barrier") | .calls == 1 and .last[0].rank > 0'
	is "$flavour: the job prints one summary" "$(grep -c '^Job: 3 ranks' <<<"$err")" 1
	is "$flavour: and says once that the module is missing" \
		"$(grep -c 'kernel time is missing' <<<"$err")" "$([ -c /dev/ktau ] && echo 0 || echo 1)"
}

# test_bindings ARGUMENT REGION BINDING...: one rank for each binding; C has no name.
test_bindings()
{
	local binding ranks=()

	for binding in "${@:3}"; do
		ranks+=(: -np 1 "${traced[@]}" "$mpi_programs/barriers$binding-$flavour" ${1:+"$1"})
	done
	job "${ranks[@]:1}"
	! launcher_crashed "the bindings after $2" || return 0
	is "$flavour: each call counts once after $2, from C and from$(printf ' %s' "${@:3}" | tr -s ' -' ' ')" \
		"$status $(calls "$2"), $(calls MPI_Barrier), $(calls MPI_Recv)" \
		"0 0:1 1:1 2:1 3:1, 0:3 1:3 2:3 3:3, 0:1"
}

test_absent_ranks()
{
	KTAU_MPI_SYNC=1 job -np 1 "${traced[@]}" "$barriers" : -np 1 "$barriers"
	! launcher_crashed "absent ranks" || return 0
	is "$flavour: an untraced rank is neither waited for nor sent anything" \
		"$status $(calls MPI_Barrier)" "0 0:3"
	like "$flavour: the summary says so" "$err" "Only 1 of the job's 2 ranks"

	touch file
	KTAU_MPI_SYNC=1 job -np 1 env KTAU_DIR=file/out "${traced[@]}" "$barriers" : \
		-np 1 "${traced[@]}" "$barriers"
	is "$flavour: a rank 0 that cannot write still runs" "$status $(calls MPI_Barrier)" "0 1:3"
	like "$flavour: and says why" "$err" 'cannot record in file/out'
}

test_loaded()
{
	local load=("${traced[@]}" "$mpi_helpers/load")

	KTAU_TRACE=1 job -np 3 "${load[@]}" local "$mpi_programs/transfers-$flavour.so"
	is "$flavour: in a plug-in with RTLD_LOCAL, each message meets its own receive" \
		"$status $(messages)" "0 $(announced)"
	json "$flavour: and nothing is lost" report.json \
		'.complete and .lost == {} and .unwrapped_mpi == [] and .job.analysed_ranks == 3'

	job -np 1 "${load[@]}" global "$barriers.so" : -np 1 "${load[@]}" local "$barriers.so" thread
	! launcher_crashed "RTLD_GLOBAL" || return 0
	is "$flavour: with RTLD_GLOBAL too, each call counts once" \
		"$status $(calls MPI_Init) $(calls MPI_Init_thread), $(calls MPI_Barrier)" "0 0:1 1:1, 0:3 1:3"
}

test_optional_call()
{
	local program=("$mpi_helpers/load" local "$mpi_programs/optional-$flavour.so") alone

	alone=$(launch "$flavour" -np 2 "${program[@]}" | grep ^MPI_Send)
	KTAU_TRACE=1 job -np 2 "${traced[@]}" "${program[@]}"
	is "$flavour: a program that asks for MPI_Send_c calls $alone, as it does alone" \
		"$status $(calls "$alone"), $(messages)" "0 1:1, 1 0 5 12 12"
}

# In a step of Slurm's, whose variables both jobs inherit. The clocks are measured only if the ranks
# found each other in MPI_Init, instead of waiting in vain.
test_two_jobs()
{
	local directory states=

	rm -rf ktau.out
	for _ in 1 2; do
		SLURM_JOB_ID=41 SLURM_STEP_ID=2 SLURM_PROCID=5 \
			run launch "$flavour" -np 2 "${traced[@]}" "$barriers"
		states+="$status:$(grep -c '^Job: 2 ranks' <<<"$err") "
	done
	for directory in ktau.out/*; do
		states+=$(ktau report --json "$directory" 2>report.err |
			  jq -j '.job | "\(.ranks):\(.clock.state) "')
	done
	is "$flavour: two jobs are two runs, each with both ranks and one summary" "$states" \
		"0:1 0:1 2:measured 2:measured "
}
