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
	figures=$(best 5 alone measured)
	row "OpenMP parallel region: added, $compiler" "$(calc "${figures#* } - ${figures% *}")" \
		"its own" "${figures% *}" "<=1000"
done
