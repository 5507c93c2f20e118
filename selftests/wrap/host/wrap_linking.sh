#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Of the libraries that are loaded into a measured program, only the MPI back ends link liburcu.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

for library in libktau.so libktau-io.so libktau-gasp.so libktau-mpi.so; do
	run readelf --dynamic "$KTAU_BUILD/lib/$library"
	like "$library needs libc" "$status $out" '^0 .*\[libc\.so'
	unlike "and no liburcu" "$out" 'liburcu'
done

for library in libktau.a classic/libktau.a libktau-gasp.a; do
	run nm --undefined-only "$KTAU_BUILD/lib/$library"
	like "$library calls libc" "$status $out" '^0 .* U strlen'
	unlike "and nothing of liburcu" "$out" ' U _*(u?rcu_|cds_|uatomic_|compat_)'
done

for library in "$KTAU_BUILD"/lib/ktau/mpi-*.so; do
	run readelf --dynamic "$library"
	like "${library##*/} needs liburcu's hash table" "$status $out" '^0 .*\[liburcu-cds\.so'
done

finish
