# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034 # Those are jq's variables; the tests read these.
#
# For the tests of Python, in place of tap.sh. They use the system's interpreter, or else $KTAU_PYTHON.

. "$(dirname "${BASH_SOURCE[0]}")/../wrap/lib.sh"

python=${KTAU_PYTHON:-/usr/bin/python3}
programs=$KTAU_SOURCE/selftests/python/programs
site=$KTAU_BUILD/lib/python3/site-packages
unset "${!PYTHON@}"
# Python does not free all its memory.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

# below FUNCTION: the paths from that function's regions on, with their calls in all threads. Names
# lose their module, class and line.
below()
{
	query --arg top "$1" '[.threads[].paths | . as $all |
		def short: .name | sub(":[0-9]+$"; "") | sub(".*[.]"; "");
		def path: if .parent == 0 then [short] else ($all[.parent] | path) + [short] end;
		.[1:][] | .calls as $calls | path | index($top) as $at | select($at) |
		{path: .[$at:] | join(">"), $calls}] |
		group_by(.path) | map("\(.[0].path):\(map(.calls) | add)") | join(" ")'
}

# counted NAME: the calls of the regions with that name, but for its line, in all threads.
counted()
{
	query --arg name "$1:" '[.threads[].regions[] | select(.name | startswith($name)).calls] | add // 0'
}

# line_of PROGRAM TEXT
line_of()
{
	grep -nF -m 1 "$2" "$programs/$1" | cut -d : -f 1
}
