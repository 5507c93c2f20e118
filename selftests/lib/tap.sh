# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# TAP output for tests written in bash:
#
#	. "$(dirname "$0")/../../lib/tap.sh"
#	run ktau report /nonexistent
#	is "a missing directory is a failure" "$status" 1
#	like "and is named" "$err" '/nonexistent: No such file'
#	finish
#
# A test starts in $scratch, an empty directory that is removed at exit, with the built tools first
# in PATH. The plan comes last, so a test that dies early fails.

set -u -o pipefail

KTAU_SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
KTAU_BUILD=$(realpath -m "${KTAU_BUILD:-$KTAU_SOURCE/build}")
export KTAU_SOURCE KTAU_BUILD PATH=$KTAU_BUILD/bin:$PATH

tap_count=0
tap_failures=0
tap_cleanups=()
scratch=$(mktemp -d) && cd "$scratch" || exit 1

tap_exit()
{
	local command

	for command in "${tap_cleanups[@]}"; do
		eval "$command"
	done
	cd / && rm -rf "$scratch"
}
trap tap_exit EXIT

# defer COMMAND...: run COMMAND at exit, the latest first.
defer()
{
	tap_cleanups=("${*@Q}" "${tap_cleanups[@]}")
}

# diag TEXT...: print comment lines.
diag()
{
	printf '%s\n' "$@" | sed 's/^/# /'
}

# pass NAME
pass()
{
	echo "ok $((++tap_count)) $1"
}

# fail NAME [DETAIL...]
fail()
{
	echo "not ok $((++tap_count)) $1"
	tap_failures=$((tap_failures + 1))
	[ $# -eq 1 ] || diag "${@:2}"
	return 1
}

# skip NAME REASON: in the guest this fails, unless REASON starts "missing kernel feature:".
skip()
{
	pass "$1 # SKIP $2"
}

# has_otf2 NAME: succeed if this system has libotf2, which Debian 11 lacks; else skip NAME.
has_otf2()
{
	pkg-config --exists otf2 || ! skip "$1" "there is no libotf2"
}

# is_older TOOL VERSION: whether that compiler, or Go, is older than VERSION.
is_older()
{
	local version

	if [ "$1" = go ]; then
		version=$(go version | sed -E 's/.* go([0-9.]+).*/\1/')
	else
		version=$("$1" -dumpversion)
	fi
	! printf '%s\n' "$2" "$version" | sort -CV
}

# run COMMAND...: set $out, $err and $status.
# shellcheck disable=SC2034 # The test reads them.
run()
{
	status=0
	"$@" >"$scratch/.out" 2>"$scratch/.err" || status=$?
	out=$(<"$scratch/.out")
	err=$(<"$scratch/.err")
}

# check NAME COMMAND...: COMMAND succeeds. Its output is shown only if it does not.
check()
{
	if "${@:2}" >"$scratch/.check" 2>&1; then
		pass "$1"
	else
		fail "$1" "failed: ${*:2}" "$(<"$scratch/.check")"
	fi
}

# is NAME GOT EXPECTED
is()
{
	if [ "$2" = "$3" ]; then
		pass "$1"
	else
		fail "$1" "     got: $2" "expected: $3"
	fi
}

# like NAME GOT REGEX: GOT matches the extended regular expression.
like()
{
	if [[ $2 =~ $3 ]]; then
		pass "$1"
	else
		fail "$1" "     got: $2" "to match: $3"
	fi
}

# unlike NAME GOT REGEX [STATUS]: GOT, which the last "run" gave, does not match. A command that
# crashed would not have said it either, so that run must have exited with STATUS, or else with 0,
# and GOT must not be empty.
unlike()
{
	if [ "${status:-none}" != "${4:-0}" ] || [ -z "$2" ]; then
		fail "$1" "the command exited with ${status:-no status}, and gave: $2"
	elif [[ $2 =~ $3 ]]; then
		fail "$1" "         got: $2" "not to match: $3"
	else
		pass "$1"
	fi
}

# silent NAME COMMAND...: COMMAND, which lists what is wrong, succeeds and prints nothing at all.
silent()
{
	local found

	if found=$("${@:2}" 2>&1) && [ -z "$found" ]; then
		pass "$1"
	else
		fail "$1" "it failed, or found something: ${*:2}" "$found"
	fi
}

# matches GREP-ARGUMENT...: grep, for which to find nothing is no failure, but an error still is.
matches()
{
	grep "$@" || [ $? -eq 1 ]
}

# json NAME FILE [JQ-OPTION...] FILTER: FILTER gives true, and nothing else, for the JSON in FILE.
json()
{
	is "$1" "$(jq -c "${@:3}" "$2" 2>&1)" true || { diag "  filter: ${*: -1}"; return 1; }
}

# wait_for COMMAND...: retry COMMAND until it succeeds, for a minute at most.
wait_for()
{
	local deadline=$((SECONDS + 60))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.1
	done
}

# finish: print the plan and exit.
finish()
{
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}
