# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# Merging and exporting the made-up traces of 1,000 threads. It needs 4 GB of disk.

# exported RUN RECORDS OPTION...: print millions of records for each second of CPU time, and MiB.
exported()
{
	rm -rf out
	/usr/bin/time -f '%U %S %M' -o usage ktau export "${@:3}" -o out "$1" 2>errors ||
		die "ktau export failed: $(<errors)"
	[[ $* != *tau-trace* ]] || saw "the export" $(($(stat -c %s out/tau.trc) / 24)) "$2"
	rm -rf out
	awk -v records="$2" '{ print records / 1e6 / ($1 + $2), $3 / 1024 }' usage
}

"$KTAU_BUILD/selftests/report/mock_recording-plain" tenth long 1000 10000
"$KTAU_BUILD/selftests/report/mock_recording-plain" whole long 1000 100000
tenth=$(exported tenth 10000000 -f tau-trace --merge)
whole=$(exported whole 100000000 -f tau-trace --merge)
row "tau-trace, merged: M records a second" "${whole% *}" "" "" ">=5"
row "  MiB, for 100 M records" "${whole#* }" "" "" "<=256"
row "  ns a record, for 100 M" "$(calc "1000 / ${whole% *}")" "for 10 M" \
	"$(calc "1000 / ${tenth% *}")" +25%

for format in otf2 perfetto; do
	figures=$(exported whole 100000000 -f $format)
	row "$format: M records a second" "${figures% *}" "" "" -
	row "  MiB, for 100 M records" "${figures#* }" "" "" "<=256"
done
rm -rf tenth whole
