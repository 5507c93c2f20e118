#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The runner counts every way in which a test can go wrong as a failure.

. "$(dirname "$0")/../../lib/tap.sh"

# judged NAME 'PASSED FAILED SKIPPED' TAP [AWK-OPTION...]
judged()
{
	is "$1" "$(printf '%b' "$3" | awk -v status=0 "${@:4}" -f "$KTAU_SOURCE/selftests/lib/judge.awk" |
		cut -d ' ' -f 1-3)" "$2"
}

judged "a kept plan passes" '2 0 0' '1..2\nok 1 a\nok 2 b\n'
judged "the plan may come last" '1 0 0' 'ok 1 a\n1..1\n'
judged "a failed case counts once" '1 1 0' '1..2\nok 1 a\nnot ok 2 b\n' -v status=1
judged "a failed case fails whatever the exit status" '0 1 0' '1..1\nnot ok 1 a\n'
judged "fewer results than planned fail" '1 1 0' '1..2\nok 1 a\n'
judged "more results than planned fail" '2 1 0' '1..1\nok 1 a\nok 1 a\n'
judged "no plan fails" '1 1 0' 'ok 1 a\n'
judged "silence fails" '0 1 0' ''
judged "an empty plan fails" '0 1 0' '1..0\n'
judged "a crash after the last case fails" '1 1 0' '1..1\nok 1 a\n' -v status=139
judged "a timeout fails" '1 1 0' '1..1\nok 1 a\n' -v status=124
judged "a guest that died fails" '1 1 0' '1..1\nok 1 a\n' -v status=
judged "a kernel warning fails" '1 1 0' '1..1\nok 1 a\n' -v warned=1
judged "the host may skip" '0 0 1' '1..1\nok 1 # SKIP no parser\n'
judged "the guest may not" '0 1 0' '1..1\nok 1 # SKIP no parser\n' -v guest=1
judged "unless the kernel lacks a feature" '0 0 1' \
	'1..1\nok 1 # SKIP missing kernel feature: IBT\n' -v guest=1

# verdict 'CHECK': what a test says that has only this check, after any command before it.
verdict()
{
	bash -c ". ${KTAU_SOURCE@Q}/selftests/lib/tap.sh; $1" 2>/dev/null | sed -n '1s/ [0-9].*//p'
}

# shellcheck disable=SC2016 # The test's own shell expands it.
unlike='unlike x "$out" error'
is "unlike passes on good output" "$(verdict "run echo fine; $unlike")" ok
is "and fails on a match" "$(verdict "run echo error; $unlike")" "not ok"
is "or if the command crashed" "$(verdict "run sh -c 'echo fine; kill -SEGV \$\$'; $unlike")" "not ok"
is "or said nothing" "$(verdict "run true; $unlike")" "not ok"
is "silent passes if nothing is found" "$(verdict 'silent x matches error /dev/null')" ok
is "and fails if something is" "$(verdict 'silent x echo error')" "not ok"
is "or if the search failed" "$(verdict 'silent x matches -s error /nonexistent')" "not ok"

echo 'sleep 1000' >hang.sh
echo "flock '$scratch/lock' sleep 1000 & until ! flock -n '$scratch/lock' true; do :; done" >stray.sh
KTAU_TEST_LIMIT_S=1 "$KTAU_SOURCE/selftests/lib/execute" "$scratch" "$scratch/hang.sh"
like "a test that hangs is stopped" "$(<hang.sh.status)" '^124 '
"$KTAU_SOURCE/selftests/lib/execute" "$scratch" "$scratch/stray.sh"
check "what a test leaves running is ended" flock -w 60 lock true
finish
