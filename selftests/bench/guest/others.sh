# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What a thread that nobody measures pays while another is measured.

# beside EVENTS COMMAND...
beside()
(
	ktau run ${1:+-e "$1"} -- bash -c 'echo >ready; read -r -t 600 <>silence' 2>/dev/null &
	trap 'kill $! && wait' EXIT
	read -r -t 60 <>ready || die "ktau run did not start"
	"${@:2}"
)

mkfifo ready silence
without=$(getppid_cost beside "")
with=$(getppid_cost beside "$function")
row "Probed call, any other thread" "$(calc "$with - $without")" "" "" "$(in_instructions "<=45")"
row "System call, any other thread" "$(calc "$without - $bare")" "" "" "$(in_instructions "<=90")"
