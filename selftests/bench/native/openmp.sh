# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# How much longer --openmp makes an empty parallel region of two threads, beside its time alone. Each
# thread pays all of that.

threads=2

alone()
{
	cost "openmp-$compiler" $threads
}

measured()
{
	cost ktau run --openmp -- "openmp-$compiler" $threads
	recorded $((threads * $(field regions))) 'select(.name | startswith("omp parallel main"))'
}

export OMP_PROC_BIND=true
for compiler in gcc clang; do
	# The time depends on how far apart the two CPUs are, which a virtual machine may change.
	for _ in 1 2 3 4 5 6 7; do
		own=$(alone)
		with=$(measured)
		echo "$(calc "$with - $own") $own"
	done >runs
	read -r added own < <(sort -g runs | sed -n 4p)
	row "OpenMP parallel region: added, $compiler" "$added" "its own" "$own" "<=1000"
done
