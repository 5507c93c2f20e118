#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The libraries, built against the glibc and with the GCC of EL 8 and of EL 9, pass their host tests
# on that glibc. The system's programs in those tests run the same libraries on the system's glibc.
# The tool needs libraries that those lack, so it is this system's.

. "$(dirname "$0")/../lib/tap.sh"

triple=x86_64-conda-linux-gnu
host_tests=(regions threads lives wrap_io wrap_io_libc wrap_io_faults wrap_functions wrap_gasp)

# build DIRECTORY ARGUMENT...
build()
{
	env -u MAKEFLAGS make -s -j"$(nproc)" -C "$KTAU_SOURCE" O="$1" "${@:2}"
}

# runs_on ENVIRONMENT: the linker's flags for a program that is to run on that glibc.
runs_on()
{
	local libc=$1/$triple/sysroot/lib64

	echo "-Wl,--dynamic-linker=$libc/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$libc:$1/lib"
}

# passes NAME BUILD TEST
passes()
{
	KTAU_BUILD=$2 KTAU_DAEMON=0 run bash "$KTAU_SOURCE"/selftests/*/host/"$3.sh"
	is "$1" "$status $(grep -c '^1\.\.[1-9]' <<<"$out")" "0 1" || diag "$(grep -v ^ok <<<"$out")" "$err"
}

# try GLIBC GCC
try()
{
	local dir=$KTAU_BUILD/glibc-$1 env test

	run "$KTAU_SOURCE/selftests/matrix/toolchain" "$1" "$2"
	is "glibc $1 and GCC $2 are at hand" "$status" 0 || { diag "$err"; return; }
	env=$out

	# No library of the system's may come in, which is as if pkg-config found none. liburcu's headers
	# get a directory of their own, because theirs also holds those of the system's glibc.
	mkdir -p "$dir/urcu"
	ln -sf "$(pkg-config --variable=includedir liburcu)"/urcu* "$dir/urcu"
	set -- "$1" CC="$env/bin/$triple-gcc" CXX="$env/bin/$triple-g++" FC="$env/bin/$triple-gfortran" \
		PKG_CONFIG=false URCU_CFLAGS="-idirafter $dir/urcu" WERROR=1
	check "$1: the libraries build" build "$dir" "${@:2}" libs || return
	check "$1: so do the programs to measure" \
		build "$dir" "${@:2}" LDLIBS="-ldl $(runs_on "$env")" library-programs || return
	like "$1: those run on that glibc" \
		"$(LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=$dir/lib/libktau-io.so "$dir/selftests/wrap/io_forms")" \
		"libc.so.6 => $env/$triple/sysroot/"

	install -D -t "$dir/bin" "$KTAU_BUILD/bin/ktau"
	install -D -t "$dir/selftests/report" "$KTAU_BUILD/selftests/report/timeline-count"
	for test in "${host_tests[@]}"; do
		passes "$1: $test" "$dir" "$test"
	done
}

# With what was built against 2.28, a program of 2.39 has its newer calls wrapped.
try_newer()
{
	local old=$KTAU_BUILD/glibc-2.28 dir=$scratch/newer env program

	run "$KTAU_SOURCE/selftests/matrix/toolchain" 2.39
	is "glibc 2.39 is at hand" "$status" 0 || { diag "$err"; return; }
	env=$("$KTAU_SOURCE/selftests/matrix/toolchain" 2.28 8)
	program=$dir/selftests/wrap/io_libc
	mkdir -p "${program%/*}"
	ln -s "$old/bin" "$dir"
	check "2.39: a program builds" "$env/bin/$triple-gcc" -D_GNU_SOURCE -o "$program" \
		"$KTAU_SOURCE/selftests/wrap/io_libc.c" -ldl "$(runs_on "$out"):$env/lib" || return
	passes "2.39: the libraries of 2.28 wrap its calls" "$dir" wrap_io_libc
	unlike "2.39: which has those calls" "$out" 'SKIP it needs GLIBC_2.3'
}

usual=$(realpath --relative-base="$KTAU_SOURCE" "$KTAU_BUILD")
check "the tool builds" build "$usual" all "$usual/selftests/report/timeline-count" || finish
try 2.28 8
try 2.34 11
try_newer
finish
