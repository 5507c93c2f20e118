# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What a thread that nobody measures pays while another is measured.

# beside EVENTS COMMAND...
beside()
{
	ktau run ${1:+-e "$1"} -- sh -c 'echo >ready; read -r _ <finished' 2>/dev/null &
	read -r -t 60 <>ready || die "ktau run did not start"
	"${@:2}"
	echo >finished
	wait $!
}

mkfifo ready finished
without=$(getppid_cost beside "")
with=$(getppid_cost beside "$function")
goal=-
[ -z "${KTAU_BENCH_ICOUNT:-}" ] || goal="<=45"
row "Probed call, any other thread" "$(calc "$with - $without")" "" "" "$goal"
row "System call, any other thread" "$(calc "$without - $bare")" "" "" "$goal"
