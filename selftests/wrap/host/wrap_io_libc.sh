#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-io and the calls that differ between versions of glibc.

. "$(dirname "$0")/../lib.sh"

# where_present NAME GOT EXPECTED: as "is", unless the program found its call missing.
where_present()
{
	if [ "$status" = 77 ]; then
		skip "$1" "$(grep -o "it needs .*" <<<"$err")"
	else
		is "$1" "$status $2" "0 $3"
	fi
}

measure --io -- io_libc scans
where_present "C23's fscanf and vfscanf" "$out $(calls 'fscanf()') $(bytes numbers)" "5 6 2 12/12"
measure --io -- io_libc spawns
where_present "names pass pidfd_spawn" "$(bytes handed)" 0/1
measure --io -- io_libc searches
where_present "and pidfd_spawnp" "$(bytes handed)" 0/2
measure --io -- io_libc spawns_bare
where_present "which notes a program that runs unwrapped" "$(query '.unwrapped_programs[].program')" true
mkdir within
measure --io -- io_libc opens
where_present "openat2" "$(calls 'openat()') $(bytes plain within/file)" "3 0/1 0/2"

plain=$(io_libc probes)
measure --io -- io_libc probes
is "a program finds only those that its libc has" "$status $out" "0 $plain"
measure --io -- io_libc refuses
is "posix_spawn gives no file to the shell" "$status $out" "0 "
measure --io -- io_libc substitutes
is "close_range, closefrom and execveat work on any libc" "$status $out $(bytes stdout)" "0 replaced 0/9"

finish
