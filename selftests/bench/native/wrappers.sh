# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# A wrapped write and an instrumented function, without the module. uftrace runs the same program.
# The figures are the measured thread's CPU time, so neither tool pays for its writer.

# Room for the whole trace, so that a busy machine loses none of it.
export KTAU_BUFFER=32M

plain()
{
	cost wrapped "plain-$operation" "$regions"
}

profiled()
{
	cost ktau run "${options[@]}" -- wrapped "$operation" "$regions"
	recorded "$regions" "select(.name == \"$region\")"
}

traced()
{
	KTAU_TRACE=1 profiled
}

peer()
{
	cost uftrace record --no-event "$programs/wrapped" "$operation" "$regions"
	saw uftrace "$(uftrace report -f call | awk -v name="${region%()}" '$2 == name { print $1 }')" \
		"$regions"
}

# rows LABEL GOAL
rows()
{
	local figures base profile trace uftrace

	figures=$(best 9 plain profiled traced peer)
	read -r base profile trace uftrace <<<"$figures"
	uftrace=$(calc "$uftrace - $base")
	row "$1" "$(calc "$profile - $base")" "uftrace record" "$uftrace" "$2"
	row "$1, traced" "$(calc "$trace - $base")" "uftrace record" "$uftrace" "$2"
}

operation=write region='write()' options=(--io)
rows "A wrapped write" 1x

operation=function region=instrumented options=()
rows "An instrumented function" 2x
