# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# Reports on generated recordings of many ranks, each with 20 regions and a full sample of 400
# collectives.

. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

# report RUN [OPTION]: print the seconds and MiB that it took, having seen the planted straggler.
report()
{
	/usr/bin/time -f '%e %M' -o usage ktau report "$@" | grep -c hog >/dev/null ||
		die "the report on $1 missed the straggler"
	awk '{ print $1, $2 / 1024 }' usage
}

for ranks in 1000 10000; do
	"$mpi_helpers/generate" $ranks neighbour $ranks 400 >/dev/null
done

read -r tenth _ < <(report 1000)
read -r seconds mebibytes < <(report 10000)
row "Report, 10,000 generated ranks: s" "$seconds" "" "" "<=10"
row "  its memory: MiB" "$mebibytes" "" "" "<=512"
row "  its time over that of 1,000 ranks" "$(calc "$seconds / $tenth")" "" "" "<=13"
for form in html json; do
	read -r seconds mebibytes < <(report 10000 --$form)
	row "  with --$form: s" "$seconds" "" "" "<=10"
	row "  with --$form: MiB" "$mebibytes" "" "" "<=512"
done
