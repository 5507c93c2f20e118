# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What a call of a Python function gains, beside cProfile. $KTAU_PYTHONS names the interpreters.

script=("$KTAU_SOURCE/selftests/bench/programs/calls.py" "$regions")

plain()
{
	cost "$python" "${script[@]}"
}

profiled()
{
	cost ktau run --python -- "$python" "${script[@]}"
	recorded "$regions" 'select(.name | startswith("calls.nothing:"))'
}

peer()
{
	cost "$python" -m cProfile "${script[@]}"
	saw cProfile "$(awk '/\(nothing\)/ { print $1 }' output)" "$regions"
}

for python in ${KTAU_PYTHONS:-/usr/bin/python3}; do
	figures=$(best 9 plain profiled peer)
	read -r base ours theirs <<<"$figures"
	row "A call in $("$python" -V)" "$(calc "$ours - $base")" cProfile "$(calc "$theirs - $base")" 1x
done
