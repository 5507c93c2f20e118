# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests of the tools that read recordings.

# mock DIR SCENE [NUMBER...]: see mock_recording-plain.c.
mock()
{
	mkdir -p "$1"
	"$KTAU_BUILD/selftests/report/mock_recording-plain" "$@"
}

# poke FILE OFFSET BYTES: overwrite with what printf makes of BYTES.
poke()
{
	printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# squeezed: standard input with single spaces, and none at the start of a line.
squeezed()
{
	sed -E 's/ +/ /g; s/^ //'
}

# has_lines NAME TEXT: $out holds these lines in a row, but for the widths of columns.
has_lines()
{
	# shellcheck disable=SC2154 # run() sets it.
	if [[ $'\n'$(squeezed <<<"$out")$'\n' == *$'\n'"$2"$'\n'* ]]; then
		pass "$1"
	else
		fail "$1" "expected:" "$2" "in:" "$out"
	fi
}

# trace_events TRACE [ORIGIN]: see perfetto.awk. By default times count from those of mock runs.
trace_events()
{
	protoc --decode_raw <"$1" |
		awk -v origin="${2:-1000000000}" -f "$KTAU_SOURCE/selftests/report/perfetto.awk" |
		LC_ALL=C sort -k 1,2 -k 3,3n -k 5,5n
}
