#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-mpi on Open MPI and MPICH. None of it needs the module.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi_checks.sh"

test_other_wrapper()
{
	local other=$mpi_helpers/other.so ours=$KTAU_BUILD/lib/libktau-mpi.so

	job -np 1 env KTAU_RECORD=1 LD_PRELOAD="$other $ours" "$barriers" : \
		-np 1 env KTAU_RECORD=1 LD_PRELOAD="$ours $other" "$barriers" : \
		-np 1 env KTAU_RECORD=1 "$mpi_programs/barriers-linked-$flavour"
	! launcher_crashed "another wrapper" || return 0
	is "$flavour: before or after another wrapper, or linked, both see each call" \
		"$status $(calls MPI_Barrier), $(wc -l <other.log)" "0 0:3 1:3 2:3, 6"
}

test_opaque_status()
{
	KTAU_TRACE=1 job -np 2 env LD_PRELOAD="$mpi_helpers/opaque.so" "${traced[@]}" "$barriers"
	is "$flavour: if a status is laid out otherwise, MPI is asked for the size" \
		"$status $(messages)" "0 1 0 7 4 4242"
}

test_no_back_end()
{
	mkdir -p no-back-end/{bin,lib/ktau}
	cp "$KTAU_BUILD/bin/ktau" no-back-end/bin
	cp -P "$KTAU_BUILD"/lib/libktau{,-mpi}.so* no-back-end/lib
	cp "$KTAU_BUILD"/lib/ktau/libktau-preload-mpi.so no-back-end/lib/ktau
	job -np 2 no-back-end/bin/ktau run --mpi -- "$mpi_helpers/load" local "$barriers.so"
	is "$flavour: without its back end, it runs unwrapped" \
		"$status:$(calls MPI_Barrier):$(jq -c '.unwrapped_mpi[] | [.reason, .processes]' report.json)" \
		'0::["no_back_end",2]'
}

# test_unknown NAME LIBRARY REASON COMMAND...
test_unknown()
{
	local alone sentence="MPI ran unwrapped in 1 process, .*/$2"

	run "${@:4}"
	alone="$status:$out:$err"
	rm -rf ktau.out
	# shellcheck disable=SC2016 # The inner shell expands it.
	run ktau run --mpi -- sh -c 'exec "$@" 2>program.err' - "${@:4}"
	is "an unknown MPI, $1, runs as it does alone" "$status:$out:$(<program.err)" "$alone"
	like "it got as far as MPI_Finalize" "$out" 'finalize$'
	like "the summary names it" "$err" "$sentence"
	unlike "and does not deny that there was one" "$err" 'no MPI seen' "${alone%%:*}"
	like "so does the page" "$(ktau report --html 2>report.err)" "$sentence"
	ktau report --json >report.json 2>report.err
	# shellcheck disable=SC2016 # They are jq's.
	json "and the JSON, which has no calls and no ranks" report.json --arg library "$2" --arg reason "$3" \
		'(.unwrapped_mpi | map(.library |= sub(".*/"; ""))) == [{$library, $reason, processes: 1}] and
		 .job == null and all(.threads[].regions[]; .name | startswith("MPI_") | not) and
		 .lost == if $reason == "unknown" then {unseen_mpi: 1} else {} end'
}

test_clock()
{
	local pingpong=("$mpi_programs/pingpong-$flavour" 4 5 40)

	KTAU_TRACE=1 job -np 1 "${traced[@]}" "${pingpong[@]}" : \
		-np 1 env LD_PRELOAD="$mpi_helpers/skew.so" "${traced[@]}" "${pingpong[@]}"
	! launcher_crashed "a clock that is ahead" || return 0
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
	test_loaded
	test_optional_call
	test_two_jobs
	test_absent_ranks
	test_opaque_status
	test_no_back_end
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

test_unknown linked libmadeup.so.3 unknown "$mpi_helpers/madeup_user"
for scope in local global; do
	test_unknown "in a $scope plug-in" libmadeup.so.3 unknown \
		"$mpi_helpers/load" $scope "$mpi_helpers/madeup_user.so"
done
test_unknown "under Open MPI's name" libmpi.so.40 unknown "$mpi_helpers/impostor_user"
test_unknown "called through its handle" libmadeup.so.3 no_calls \
	"$mpi_helpers/load" handle "$mpi_helpers/libmadeup.so.3"

run "${traced[@]}" true
like "a program without MPI is told so" "$status $err" '^0 .*no MPI seen'

finish
