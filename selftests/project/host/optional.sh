#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Without an optional library or compiler, make leaves that part out and says so.
# runs: once

. "$(dirname "$0")/../../wrap/lib.sh"

# build [VARIABLE=VALUE...]: in a copy of the usual build, so that little is compiled.
build()
{
	run env -u MAKEFLAGS make -s -j"$(nproc)" -C "$KTAU_SOURCE" O="$scratch/build" "$@" all
	PATH=$scratch/build/bin:$PATH
}

mkdir -p build hidden/libiberty
cp -a "$KTAU_BUILD"/{bin,generated,lib,obj} build
echo '#error This header is hidden.' >hidden/libiberty/demangle.h
install /dev/stdin hidden/pkg-config <<<$'#!/bin/sh\ncase $* in *otf2*) exit 1 ;; esac\nexec pkg-config "$@"'

build PKG_CONFIG="$scratch/hidden/pkg-config" CPPFLAGS="-I$scratch/hidden" FC=no-fortran OMP_TOOLS_H=
is "the build succeeds" "$status" 0 || diag "$err"
is "with one line for each part" "$(grep -v MPI <<<"$err")" \
"Leaving out the export to OTF2: pkg-config finds no otf2.
Leaving out the demangling of C++ names: there is no libiberty/demangle.h.
Leaving out the Fortran module: there is no no-fortran.
Leaving out --openmp for programs built by Clang: there is no omp-tools.h."
run readelf -d build/bin/ktau
unlike "the tool needs no libotf2" "$out" 'otf2|open-trace'

KTAU_TRACE=1 measure -- exceptions
is "C++ functions go by their symbols" "$status $(calls _ZN6shapes10afterwardsEi)" "0 1"
run ktau export -f otf2 -o archive
like "an export to OTF2 says why it fails, and what to do" "$status $err" \
	'^1 ktau: .*built without libotf2; install .*run make again$'
check "and leaves nothing" test ! -e archive
check "other formats work" ktau export -f perfetto -o t.pftrace
TAU_TRACEFILE=a.otf2 measure -- exceptions
like "TAU_TRACEFILE says so too, and keeps TAU's traces" "$status $(echo ./*.trc) $err" \
	'^0 ./tautrace.0.0.0.trc .*built without libotf2'
measure --openmp -- "$KTAU_BUILD/selftests/openmp/loads-gcc" 1 0s 0s
is "GCC's OpenMP needs no header" "$(query '[.openmp.waits[].calls] | add')" 3
measure --openmp -- "$KTAU_BUILD/selftests/openmp/loads-clang" 1 0s 0s
is "Clang's runs unwrapped" "$status $(query '.openmp.runtimes[].use')" "0 no_ompt"
KTAU_TRACE=1 measure -- exceptions

build
load_report
is "a library that is installed later gets used" "$status $(calls 'shapes::afterwards(int)')" "0 1"
! has_otf2 "so does libotf2" || check "so does libotf2" ktau export -f otf2 -o archive

finish
