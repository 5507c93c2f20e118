# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # See ../diagnosis/record.sh.
#
# The cases of "make diagnosis" for --openmp. Its guest has one CPU, so of the threads that work side
# by side all but one sleep.

openmp_quick=(openmp_work openmp_balanced openmp_neighbour openmp_spinning openmp_sleeping openmp_hybrid)
openmp=$KTAU_BUILD/selftests/openmp
solve=$(grep -n 'place: solve' "$KTAU_SOURCE/selftests/openmp/loads.c")
solve=" solve .*loads.c:${solve%%:*}\$"

openmp_needs()
{
	needs "$@"
	find "$KTAU_BUILD/lib" "$openmp" -name '*.so*' -exec touch -h {} +
}

# openmp_record COMPILER ARGUMENT...: of loads.c.
openmp_record()
{
	local measure=(ktau run --openmp -q -o "runs/$name/with" --)

	openmp_needs "$openmp/loads-$1"
	OMP_WAIT_POLICY=${policy:-passive} as_tester "$openmp/loads-$1" "${@:2}"
	expect adds_up
}

# openmp_compare COMPILER 'BALANCED' 'UNBALANCED': record the second, and set $gain_ns.
# shellcheck disable=SC2086 # Each is several words.
openmp_compare()
{
	local -x OMP_WAIT_POLICY=passive

	openmp_needs "$openmp/loads-$1"
	gain_ns=$(($("$openmp/loads-$1" $3) - $("$openmp/loads-$1" $2)))
	openmp_record "$1" $3
}

no_imbalance()
{
	expect has "no imbalance" '.findings != [] and all(.findings[]; .kind != "imbalance") and
		.openmp.waits[0].calls > 0'
}

case_openmp_work()
{
	local -x LD_PRELOAD=$openmp/cpus.so

	openmp_compare gcc '4 44s 44c' '4 8s 80c'
	finds imbalance '^thread 1$' "$solve"
	expect says 'had more work: 1.8 times the mean of 2 threads'
	expect has "a sleep at the barrier is a wait, and not idle" '.threads[0].regions[0].waits |
		map(select(.object == "OpenMP barrier" and .reason == "condition" and (.idle | not) and
			   .call == "sys_futex" and .stack[0].function == "solve").excl_ns) | add > 250e6'
}

case_openmp_writes()
{
	local -x LD_PRELOAD=$openmp/cpus.so

	openmp_compare gcc '4 44w 44s' '4 80w 8s'
	expect has "the kernel's part is named" ".findings[] | select(.kind == \"imbalance\") |
		(.ns / $gain_ns - 1 | fabs) < 0.2 and
		(.text | test(\"thread 0 .* lost .* to the kernel, above all in write\"))"
}

case_openmp_clang()
{
	openmp_compare clang '4 20s 20s 20s 20s' '4 2s 2s 74s 2s'
	finds imbalance '^thread 2$' "$solve"
}

case_openmp_rotating()
{
	openmp_compare gcc '8 10s 10s 10s 10s' '8 40r 40r 40r 40r'
	finds imbalance '^$' "$solve"
	expect says 'Now one and now another'
}

case_openmp_balanced()
{
	openmp_record clang 10 11s 11s
	no_imbalance
}

# Equal shares would take as long.
case_openmp_one_cpu()
{
	openmp_record gcc 4 20c 2c
	no_imbalance
}

case_openmp_crowd()
{
	openmp_record gcc 4 10c 10c 10c
	no_imbalance
}

case_openmp_neighbour()
{
	local -x OMP_WAIT_POLICY=passive

	without "$openmp/loads-gcc" 2 40s 40c
	background sha256sum /dev/zero
	timed "$openmp/loads-gcc" 2 40s 40c
	openmp_record gcc 2 40s 40c
	stop_background
	finds imbalance '^thread 1$' "$solve" $((took_ns - without_ns))
	expect says 'lost .* to the kernel, mostly preempted by sha256sum\['
}

# With one CPU only LLVM's runtime spins.
case_openmp_spinning()
{
	PAUSE_MS=10 policy=active openmp_record clang 2 20s 0s
	expect has "spinning at a barrier is a wait, and between regions is idle" '.threads[1] |
		.idle_ns > 19e6 and (.regions[] | select(.name | startswith("omp parallel barrier")) |
		(.incl_ns / 40e6 - 1 | fabs) < 0.2 and all(.waits[]; .idle | not) and
		(.waits[] | select(.spinning_in == "user").excl_ns) == .events.user.excl_ns and
		([.waits[].excl_ns] | add) + .events.preempted.excl_ns > 0.95 * .incl_ns)'
	expect has "neither is work" 'all(.findings[].kind; . != "syscalls") and
		all(.findings[]; .kind != "compute" or .ns < 30e6)'
	expect shows --all ' spinning [0-9.]+ ms .* condition OpenMP barrier, spinning in solve \(loads.c:[0-9]+\)'
	expect shows --threads ' kernel spinning blocked '
	expect shows --html "condition<td class='text'>OpenMP barrier.*<div class='spinning'"
}

case_openmp_sleeping()
{
	KTAU_TRACE=kernel PAUSE_MS=50 openmp_record clang 3 20s 0s
	expect has "one sleep is shared between the barrier and being idle" '.threads[1] |
		(.regions[] | select(.name | startswith("omp parallel barrier")).events.blocked.excl_ns /
		 60e6 - 1 | fabs) < 0.2 and (.idle_ns / 150e6 - 1 | fabs) < 0.2'
	expect barrier_is_traced
}

# hybrid 'LOADS OF RANK 0' 'OF RANK 1' [WRAPPER...]: print how long the steps took.
# shellcheck disable=SC2086 # Each is several words.
hybrid()
{
	local rank=("${@:3}" "$openmp/loads-mpich" 2)

	. "$KTAU_SOURCE/selftests/mpi/mpi.sh"
	openmp_needs "$openmp/loads-mpich"
	OMP_WAIT_POLICY=passive KTAU_MPI_SYNC=3600 MPI_LIMIT_S=0 \
		launch mpich -np 1 "${rank[@]}" $1 : -np 1 "${rank[@]}" $2 | sed -n 1p
}

# Balanced, rank 1 would be as quick as rank 0.
case_openmp_hybrid()
{
	took_ns=$(hybrid '30s 30s 30s 30s' '2s 2s 114s 2s' ktau run --mpi --openmp -q -o "runs/$name/with" --)
	finds imbalance '^thread 2 of rank 1$' "$solve" $((took_ns - 2 * 30000000))
	expect has "the ranks are not blamed for it too" '[.findings[] | select(.kind == "imbalance")] | length == 1'
}

case_openmp_hybrid_hidden()
{
	hybrid '60s 60s' '5s 25s' ktau run --mpi --openmp -q -o "runs/$name/with" -- >/dev/null
	expect has "a rank that others do not wait for gains nothing" '.openmp.waits[0].wait_ns > 30e6 and
		all(.findings[]; .object // "" | startswith("thread") | not)'
}
