# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What --openmp adds to an empty parallel region, for each of its threads, beside the region's own cost.

threads=2 batches=200 each=200

alone()
{
	cost "openmp-$compiler" $threads $batches $each
}

measured()
{
	cost ktau run --openmp -- "openmp-$compiler" $threads $batches $each
	recorded $((threads * batches * each)) 'select(.name | startswith("omp parallel main"))'
}

for compiler in gcc clang; do
	figures=$(best 5 alone measured)
	row "Parallel region: added a thread, $compiler" "$(calc "(${figures#* } - ${figures% *}) / $threads")" \
		"its own" "${figures% *}" "<=1000"
done
