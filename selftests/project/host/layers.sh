#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# tools/lint's check of the flow of data notices a wrong include, however it is spelled.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# flow FILE INCLUDE: check FILE, which has that include.
flow()
{
	echo "#include $2" >"$1"
	run awk -f "$KTAU_SOURCE/tools/layers.awk" "$1"
}

mkdir -p include/uapi/linux kmod libktau/{tracer,wrap/io} tools/ktau/report
touch include/ktau.h include/uapi/linux/ktau.h libktau/kernel/device.h libktau/tracer/process.h
echo '#include "device.h"' >tools/ktau/helper.h

flow libktau/wrap/io/open.c '<ktau.h>'
is "a wrapper may use the public API" "$status $out" '0 '
flow libktau/wrap/io/open.c '<tracer/process.h>'
like "but not the tracer" "$status $out" '^1 .*only the public API'
flow kmod/main.c '<linux/ktau.h>'
is "the module may use the uapi header" "$status $out" '0 '
flow kmod/main.c '"../libktau/kernel/device.h"'
like "but not the library" "$status $out" '^1 .*only the uapi header'
flow tools/ktau/report/text/print.c '"helper.h"'
like "a report may not reach the device through another header" "$status $out" \
	'^1 tools/ktau/report/text/print.c -> tools/ktau/helper.h -> libktau/kernel/device.h: '
finish
