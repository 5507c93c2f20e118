#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# TAU's variables, in a program that writes for itself and under ktau run.

. "$(dirname "$0")/../../lib/recording.sh"

export KTAU_DIR=$scratch/ktau.out

# leaves NAME FILES VARIABLE...: run in an empty directory, and list what is there afterwards.
leaves()
{
	cd "$(mktemp -d -p "$scratch")" || exit
	run env "${@:3}" "${way[@]}" subject calls 3 threads 1
	is "${way[0]}: $1" "$status $(find . -mindepth 1 \( -type f -o -empty \) -printf '%P\n' |
		LC_ALL=C sort | xargs)" "0 $2"
}

profiles='profile.0.0.0 profile.0.0.1'
traces='events.0.edf tautrace.0.0.0.trc tautrace.0.0.1.trc'

way=(env)
leaves "a program that does not record ignores them" "" TAU_PROFILE=1 TAU_TRACE=1

for words in 'env KTAU_RECORD=1' 'ktau run -q'; do
	read -ra way <<<"$words"
	leaves "without them there are no files" "" TAU_TRACE=0 TAU_PROFILE=maybe
	leaves "TAU_PROFILE" "$profiles" TAU_PROFILE=Yes
	check "with the calls" grep -q '^"work" 3 3 ' profile.0.0.0
	leaves "PROFILEDIR alone" "p/q/profile.0.0.0 p/q/profile.0.0.1" PROFILEDIR=$'p/q\r'
	leaves "TAU_TRACE turns profiles off" "$traces" TAU_TRACE=1 PROFILEDIR=p
	# Four framing records, and an enter and a leave for the root and six calls.
	is "and tracing on" "$(stat -c %s tautrace.0.0.0.trc)" $((24 * 18))
	leaves "both" "$profiles t/${traces// / t/}" TAU_TRACE=on TAU_PROFILE=1 TRACEDIR=t
	leaves "TAU_TRACEFILE merges" "t/all.edf t/all.trc" TAU_TRACE=1 TAU_TRACEFILE=all.trc TRACEDIR=t
	leaves "TAU_KEEP_TRACEFILES" "a.pftrace $traces" TAU_TRACEFILE=a.pftrace TAU_KEEP_TRACEFILES=
	leaves "no shell is run" "\$(touch x);.pftrace" "TAU_TRACEFILE=\$(touch x);.pftrace"
	leaves "an unknown format keeps the traces" "$traces" TAU_TRACEFILE=a.vtf
	like "and is named" "$err" "'a.vtf' is not NAME.trc"
	leaves "so does a conversion that fails" "$traces" TAU_TRACEFILE=/dev/null/a.trc
	leaves "TAU_METRICS" "$profiles" TAU_METRICS='TIME:PAPI_L1\:DCM'
	like "names what it cannot measure" "$err" "'PAPI_L1:DCM' is left out"

	for calls in 3 5; do
		TAU_TRACEFILE=a.otf2 "${way[@]}" subject calls $calls >/dev/null 2>&1
	done
	has_otf2 "an OTF2 archive" &&
		is "an OTF2 archive replaces an earlier one" "$(otf2-print a.otf2 | grep -c '^ENTER.*"work"')" 5
	rm profile.0.0.0
	run env TAU_PROFILE=1 "${way[@]}" subject sleep 50 touch profile.0.0.0
	like "what the program wrote itself is kept" "$(<profile.0.0.0) $err" '^[0-9]+ .*is kept'
done

# again NAME FILES EARLIER VARIABLE...: run with one thread, where a run with two has left its files.
again()
{
	cd "$(mktemp -d -p "$scratch")" || exit
	run env KTAU_RECORD=1 "${@:4}" subject calls 3 threads 1
	touch profile.notes
	run env KTAU_RECORD=1 "${@:4}" subject calls 5
	is "$1: a second run leaves no mixture" "$(find . -path './earlier-*' -prune -o -type f -printf '%P\n' |
		LC_ALL=C sort | xargs)" "$2"
	is "$1: and keeps the first run's files" "$(find earlier-* -type f -printf '%P\n' | LC_ALL=C sort | xargs)" "$3"
	like "$1: which it says" "$err" 'moving the earlier [a-z]+ to ./earlier-[a-z]+\.1'
}

again TAU_PROFILE "profile.0.0.0 profile.notes" "$profiles" TAU_PROFILE=1
again TAU_TRACE "events.0.edf profile.notes tautrace.0.0.0.trc" "$traces" TAU_TRACE=1
again TAU_TRACEFILE "profile.notes tau.edf tau.trc" "tau.edf tau.trc" TAU_TRACEFILE=tau.trc
has_otf2 "an OTF2 archive of fewer threads" &&
	again OTF2 "a.def a.otf2 a/0.def a/0.evt profile.notes" "a.def a.otf2 a/0.def a/0.evt a/1.def a/1.evt" \
		TAU_TRACEFILE=a.otf2
echo program >app
run env KTAU_RECORD=1 TAU_TRACEFILE=app.otf2 subject calls 1
has_otf2 "a program of the archive's name" &&
	is "a program of the archive's name stays, and the traces are left" "$(cat app; echo app* *.trc)" \
		$'program\napp tautrace.0.0.0.trc'

run env TAU_PROFILE=1 PROFILEDIR=killed ktau run -q subject calls 4 _exit 0
check "a program that was cut short gets them too" grep -q '^"work" 4 ' killed/profile.0.0.0
run env PROFILEDIR=later ktau tau-files
check "ktau tau-files writes them afterwards" cmp killed/profile.0.0.0 later/profile.0.0.0
run ktau tau-files
is "but only if they are asked for" "$status" 2

run env KTAU_RECORD=1 PROFILEDIR=execed subject exec subject calls 6
check "the first process's last program writes them" grep -qr '^"work" 6 ' execed

export SLURM_JOB_ID=1 SLURM_STEP_ID=0 KTAU_RECORD=1 PROFILEDIR=job
subject calls 1 touch started await go >/dev/null 2>&1 &
wait_for test -s started
run subject calls 2
check "a rank leaves them to the ranks that still run" test ! -e job
touch go
finished $!
is "and the last writes them for all" "$(echo job/*)" "job/profile.0.0.0 job/profile.1.0.0"
run subject calls 3
is "a rank that starts late brings them up to date" "$(cd job && echo *)" \
	"profile.0.0.0 profile.1.0.0 profile.2.0.0"
export SLURM_STEP_ID=1 PROFILEDIR=linked
mkdir linked
run subject sleep 50 touch linked/profile.0.0.0
run subject calls 1
like "but not over what a rank wrote itself" "$(<linked/profile.0.0.0) $err" '^[0-9]+ .*is kept'

finish
