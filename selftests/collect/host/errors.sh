#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the commands and the library do with wrong options, files that cannot be read, outputs that
# cannot be written, and a daemon that cannot be had.

. "$(dirname "$0")/../daemon.sh"

# refuses STATUS REGEX COMMAND...: it exits so, says that, and prints nothing else.
refuses()
{
	run "${@:3}"
	like "${*:3}" "$status [$out] $err" "^$1 \[\] .*$2"
}

# Root obeys a file's mode only without these capabilities.
ordinary()
{
	if [ "$EUID" -eq 0 ]; then
		setpriv --bounding-set -dac_override,-dac_read_search "$@"
	else
		"$@"
	fi
}

# limited KIB COMMAND...: no file may grow past that.
limited()
{
	(ulimit -f "$1" && trap '' XFSZ && exec "${@:2}")
}

# on_terminal 'COMMAND': what it shows there goes to standard error.
on_terminal()
{
	script -qec "$1" /dev/null >&2
}

KTAU_DAEMON=0 KTAU_TRACE=1 record good subject calls 20000
recorded "there is a recording to work on" '.complete and calls("work") == 20000'

refuses 2 'give a format with -f' ktau export good
refuses 2 'name after -o is empty' ktau export -f csv -o '' good
refuses 2 '--merge is for -f tau-trace' ktau export -f csv --merge good
refuses 2 '--callpath takes a depth' ktau export -f tau-profile -o x --callpath -1 good
refuses 2 '--io goes by file' ktau report --io --tree good
refuses 2 "unexpected argument 'more'" ktau doctor more
refuses 2 "'flsuh' is not an action" ktau ctl flsuh
refuses 2 "unexpected argument 'more'" ktau ctl flush more
refuses 2 '--remove go with fetch' ktau ctl flush --remove
refuses 2 'stop ends all recordings' ktau ctl stop --run good
refuses 2 'names nothing' ktau ctl flush --pid -1
refuses 2 'neither openmpi nor mpich' env PMI_RANK=0 ktau gather --mpi lam
refuses 2 "'9' cannot serve" ktaud --flush-signal 9
refuses 2 "'many' is not a number from 0 to" ktau run --slowest many -- true
refuses 1 'not for a terminal' on_terminal 'ktau export -f perfetto -o - good'
refuses 2 'send the page to a file' on_terminal 'ktau report --html good'

refuses 1 'cannot write to standard output: No space' sh -c 'ktau report good >/dev/full'
refuses 1 'cannot write /dev/full: No space' ktau export -f csv -o /dev/full good
check "and a device is written to, not replaced" test -c /dev/full
if ktau export -f otf2 -o whole good 2>/dev/null; then
	refuses 1 'cannot write cut' limited 64 ktau export -f otf2 -o cut good
	silent "and no part of the archive is left" find . -path './cut/*' -o -name '.ktau-new*'
fi

cp -r good closed
chmod 0 closed/*
refuses 1 'cannot read closed/.*Permission denied' ordinary ktau report closed/*
chmod 700 closed/* && chmod 0 closed
refuses 1 'cannot read closed: Permission denied' ordinary ktau report closed
chmod 700 closed

mkdir -p alone/bin 'a:b'/{bin,lib}
cp "$KTAU_BUILD/bin/ktau" alone/bin
cp "$KTAU_BUILD/bin/ktau" a:b/bin
cp -a "$KTAU_BUILD"/lib/{libktau*.so*,ktau} a:b/lib
refuses 1 'is not installed beside this program' alone/bin/ktau run --io -- echo ran
refuses 1 'the loader splits it' a:b/bin/ktau run --io -- echo ran

refuses 1 'KTAU_DAEMON is 0; unset it' env KTAU_DAEMON=0 ktau ctl
refuses 1 'name a short directory' env "KTAU_DAEMON=/$(printf 'long%.0s' {1..30})" ktaud
refuses 1 'set KTAU_DAEMON to another directory' env KTAU_DAEMON=/dev/null/daemon ktaud

start_daemon --cap 1G
run env KTAU_RUN=held KTAU_TRACE=1 subject calls 20000
refuses 1 'File too large' limited 64 ktau ctl fetch -o copy --remove
silent "a fetch that fails leaves no part of the copy" find copy -type f
read_recording ktau.out/held
recorded "and removes nothing" '.complete and calls("work") == 20000'
kill "$daemon"
finished "$daemon"
is "SIGTERM stops the daemon in good order" "$status $(ls daemon)" "0 "
export KTAU_DAEMON=0

# The recording must not take the number of a standard stream, or the program would write into it.
KTAU_RUN=streams KTAU_TRACE=1 subject calls 5 flush 0 calls 5 <&- >&- 2>&-
read_recording ktau.out/streams
recorded "a program with its standard streams closed is recorded whole" '.complete and calls("work") == 10'

mkfifo pipe
exec 7<>pipe
exec 8>pipe 7<&-
is "a warning into a closed pipe does not kill the program" \
	"$(KTAU_TRACE=wrong subject calls 1 2>&8; echo $?)" $'done\n0'
exec 8>&-

run env KTAU_RUN=marked KTAU_TRACE=$'\xef\xbb\xbf1' subject calls 3
is "a setting from a file with a byte order mark holds" "$(timeline-count ktau.out/marked work)" 3
finish
