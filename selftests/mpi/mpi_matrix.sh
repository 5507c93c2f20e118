# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # tap.sh and the test set them.
#
# For the tests of MPIs other than Debian's. They come from conda-forge, and meet a KTAU that was
# built without them.

. "$KTAU_SOURCE/selftests/mpi/mpi_checks.sh"

mpi_sources=$KTAU_SOURCE/selftests/mpi/programs
mpi_programs=$scratch/programs

# need WHAT COMMAND...: without it, the rest of the test would only fail in more obscure ways.
need()
{
	check "$@" || finish
}

# A Fortran module can be read only by a compiler as new as the one that wrote it.
declare -A mpi_packages=(
	[openmpi4]='openmpi=4 mpi4py'
	[mpich4]='mpich=4 mpi4py'
	[openmpi5]='openmpi=5 mpi4py'
	[mpich5]='mpich=5 mpi4py gfortran_impl_linux-64'
	[intel]='impi_rt=2021.17 mpi4py'
)

install_mpi()
(
	# shellcheck source=/dev/null # What it sets is for this subshell alone.
	. "$KTAU_SOURCE/tools/vm/lib.sh"
	command -v micromamba >/dev/null ||
		die "micromamba is missing; install it, since this test takes its MPI from conda-forge"
	# shellcheck disable=SC2086 # A list of words.
	cached "conda/$1" "${mpi_packages[$1]}" micromamba create --quiet --yes \
		--prefix "$cache/conda/$1/env" --override-channels -c conda-forge ${mpi_packages[$1]} >prefix
)

# use_mpi NAME: install it in the cache, and set $mpi_prefix.
use_mpi()
{
	need "$1 is installed" install_mpi "$1"
	mpi_prefix=$(<prefix)/env
	diag "$(jq -r 'select(.name | test("mpi.")) // select(.name == "openmpi") | "\(.name) \(.version)"' \
		"$mpi_prefix"/conda-meta/*mpi*.json | xargs)"
}

# compile COMPILER ARG...: for the MPI in $mpi_prefix.
compile()
{
	"$@" -w -O -pthread -L"$mpi_prefix/lib" -Wl,-rpath,"$mpi_prefix/lib",--allow-shlib-undefined
}

compile_c()
{
	local name

	mkdir -p "$mpi_programs"
	for name in barriers optional transfers; do
		compile cc -o "$mpi_programs/$name-$flavour" "$mpi_sources/$name.c" "$@" &&
			compile cc -fPIC -shared -o "$mpi_programs/$name-$flavour.so" \
				"$mpi_sources/$name.c" "$@" || return
	done
}

# build_c FLAVOUR FLAG...: make it the $flavour of the checks that follow.
build_c()
{
	flavour=$1
	barriers=$mpi_programs/barriers-$flavour
	need "$flavour: the C programs build" compile_c "${@:2}"
}

# build_fortran COMPILER BINDING FLAG...
build_fortran()
{
	need "$flavour: the program for Fortran's $2 builds" compile "$1" "-DBINDING_$2" \
		-o "$mpi_programs/barriers-$2-$flavour" "$mpi_sources/barriers.F90" "${@:3}"
}

test_c()
{
	test_transfers
	test_loaded
	test_optional_call
}

test_all_bindings()
{
	test_bindings '' MPI_Init '' -mpif -mpi -f08
	test_bindings thread MPI_Init_thread -f08 -mpi -mpif ''
}

test_mpi4py()
{
	local python=("$mpi_prefix/bin/python" "$mpi_sources/exchange.py") pickled

	pickled=$(launch "$flavour" -np 2 "${python[@]}" | grep -x '[0-9]*')
	KTAU_TRACE=1 job -np 2 "${traced[@]}" "${python[@]}"
	is "$flavour: each message of mpi4py meets its own receive" "$status $(messages | xargs -d '\n')" \
		"0 0 1 1 800 800 0 1 2 70000 70000 1 0 3 $pickled $pickled"
	is "$flavour: its calls count once" "$(calls MPI_Init_thread), $(calls MPI_Barrier)" \
		"0:1 1:1, 0:3 1:3"
	json "$flavour: its job is analysed, and nothing is lost" report.json \
		'.complete and .lost == {} and .job.analysed_ranks == 2 and .job.clock.state == "measured"'
}

# Each rank has a working directory of its own, which stands for its node.
test_gather()
{
	rm -rf node0 node1
	mkdir node0 node1
	# shellcheck disable=SC2016 # The rank's shell expands them.
	local on_node=(-np 2 sh -c 'cd "node${PMI_RANK:-$PMIX_RANK}" && exec "$@"' -)

	KTAU_MPI_SYNC=0 run launch "$flavour" "${on_node[@]}" "${traced[@]}" "$barriers"
	run launch "$flavour" "${on_node[@]}" ktau gather -o all
	like "$flavour: ktau gather copies each node's file" "$status $err" '^0 .*gathered 2 files '
	ktau report --json node0/all >report.json 2>report.err
	is "$flavour: and they make one job" "$(calls MPI_Barrier)" "0:3 1:3"
}

# test_launcher REGEX: of the names of its runs.
test_launcher()
{
	test_two_jobs
	like "$flavour: the launcher names the runs" "$(cd ktau.out && echo *)" "^$1 $1\$"
}

# test_build KIND MAKE-ARG...: make finds this MPI by these alone, and its back end and gatherer work.
test_build()
{
	local own=$scratch/own

	mkdir -p "$own"/{bin,lib/ktau}
	cp "$KTAU_BUILD/bin/ktau" "$own/bin"
	cp -P "$KTAU_BUILD"/lib/libktau{,-mpi}.so* "$own/lib"
	cp "$KTAU_BUILD"/lib/ktau/libktau-preload-mpi.so "$own/lib/ktau"
	need "$flavour: KTAU's parts build from its headers" env -u MAKEFLAGS make -s -C "$KTAU_SOURCE" \
		O="$own" WERROR=1 -o "$own/lib/libktau.so" "${@:2}" "$own/lib/ktau/"{"mpi-$1.so","gather-$1"}
	like "$flavour: against its library" "$(ldd "$own/lib/ktau/gather-$1")" "$mpi_prefix/lib/libmpi"
	PATH=$own/bin:$PATH test_gather
}
