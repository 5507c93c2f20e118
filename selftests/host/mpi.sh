#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-mpi on Open MPI and MPICH. None of it needs the module.
#
# runs: once

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/lib/mpi.sh"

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

# calls REGION: "RANK:CALLS" for each thread that has it.
calls()
{
	jq -r --arg name "$1" '[.threads[] | .rank as $rank | .regions[] | select(.name == $name) |
		"\($rank):\(.calls)"] | join(" ")' report.json
}

test_transfers()
{
	KTAU_TRACE=1 job -np 3 "${traced[@]}" "$mpi_programs/transfers-$flavour"
	is "$flavour: a program with every kind of transfer runs" "$status" 0
	is "$flavour: each message meets its own receive" "$(matched ktau.out | cut -d ' ' -f 1-5 | sort)" \
		"$(awk '$1 == "message" { print $2, $3, $4, $5, $5 }' transfers.log | sort)"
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
	is "$flavour: C, mpif.h, mpi and mpi_f08 count each call once, after $2" \
		"$status $(calls "$2"), $(calls MPI_Barrier), $(calls MPI_Recv)" \
		"0 0:1 1:1 2:1 3:1, 0:3 1:3 2:3 3:3, 0:1"
}

test_absent_ranks()
{
	KTAU_MPI_SYNC=1 job -np 1 "${traced[@]}" "$barriers" : -np 1 "$barriers"
	is "$flavour: an untraced rank is neither waited for nor sent anything" \
		"$status $(calls MPI_Barrier)" "0 0:3"
	like "$flavour: the summary says so" "$err" "Only 1 of the job's 2 ranks"

	touch file
	KTAU_MPI_SYNC=1 job -np 1 env KTAU_DIR=file/out "${traced[@]}" "$barriers" : \
		-np 1 "${traced[@]}" "$barriers"
	is "$flavour: a rank 0 that cannot write still runs" "$status $(calls MPI_Barrier)" "0 1:3"
	like "$flavour: and says why" "$err" 'cannot record in file/out'
}

test_other_wrapper()
{
	local other=$mpi_helpers/other.so ours=$KTAU_BUILD/lib/libktau-mpi.so

	job -np 1 env KTAU_RECORD=1 LD_PRELOAD="$other $ours" "$barriers" : \
		-np 1 env KTAU_RECORD=1 LD_PRELOAD="$ours $other" "$barriers" : \
		-np 1 env KTAU_RECORD=1 "$mpi_programs/barriers-linked-$flavour"
	is "$flavour: before or after another wrapper, or linked, both see each call" \
		"$status $(calls MPI_Barrier), $(wc -l <other.log)" "0 0:3 1:3 2:3, 6"
}

test_clock()
{
	local pingpong=("$mpi_programs/pingpong-$flavour" 4 5 40)

	KTAU_TRACE=1 job -np 1 "${traced[@]}" "${pingpong[@]}" : \
		-np 1 env LD_PRELOAD="$mpi_helpers/skew.so" "${traced[@]}" "${pingpong[@]}"
	json "$flavour: a clock 10 s ahead is measured, within the stated error" report.json \
		'.job.clock | .state == "measured" and
		 (.max_offset_ns - 1e10 | fabs) <= .error_ns + 12e6'
	is "$flavour: within it, no receive precedes its send" "$(in_order ktau.out)" 40
	diag "$(jq -c .job.clock report.json)"
}

for flavour in "${mpi_flavours[@]}"; do
	barriers=$mpi_programs/barriers-$flavour
	test_transfers
	test_bindings '' MPI_Init '' -mpif -mpi -f08
	test_bindings thread MPI_Init_thread -f08 -mpi -mpif ''
	test_absent_ranks
	test_other_wrapper
	[ -c /dev/ktau ] || test_clock
done

rm -rf ktau.out
run launch mpich -np 2 "$mpi_programs/barriers-linked-mpich"
is "a linked program that does not record is silent" "$status:$out$err:$(echo ktau.ou[t])" "0::ktau.ou[t]"

KTAU_MPI_SYNC=$' 0S\r' job -np 2 "${traced[@]}" "$barriers"
json "KTAU_MPI_SYNC=0 measures no clock" report.json '.job.clock.state != "measured"'
KTAU_MPI_SYNC=soon job -np 2 "${traced[@]}" "$barriers"
like "another value is named" "$status $err" '^0 .*ignoring KTAU_MPI_SYNC'

job -np 2 "${traced[@]}" "$barriers" switch
is "MPI_Pcontrol switches recording off and on" "$status $(calls MPI_Barrier)" "0 0:2 1:2"

nameless=(env "LD_PRELOAD=$mpi_helpers/nameless.so" "${traced[@]}" "$barriers")
job -np 3 "${nameless[@]}"
is "without a name service, ranks meet in the run's directory and leave nothing there" \
	"$(jq -r .job.clock.state report.json) $(find ktau.out -name '.*')" "measured "
KTAU_MPI_SYNC=1 job -np 2 "${nameless[@]}" : -np 1 "$barriers"
is "where an untraced rank hangs nothing either" "$status $(calls MPI_Barrier)" "0 0:3 1:3"
KTAU_MPI_SYNC=1 job -np 1 "${nameless[@]}" : -np 1 env KTAU_DIR=elsewhere "${nameless[@]}"
is "nor does a rank that sees another directory" "$status $(calls MPI_Barrier)" "0 0:3"

run "${traced[@]}" true
like "a program without MPI is told so" "$status $err" '^0 .*no MPI seen'

finish
