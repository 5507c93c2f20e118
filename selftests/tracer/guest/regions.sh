#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The kernel's time and calls land in the right region, and in the right call of it.
# shellcheck disable=SC2016 # jq expands its own variables.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/tracer/chunks.sh"
. "$KTAU_SOURCE/selftests/tracer/lives.sh"

check_known

launcher=(ktau run --)
record KTAU_EVENT=vfs_write KTAU_SLOWEST=40 kernel_regions breakdown
holds "each slow call has its own breakdown, with what its callees did" '
	.threads[0] as $t | event_calls($t.slow_rows[]; "vfs_write") as $writes |
	event_calls($t.slow_rows[]; "fault") as $faults | [$t.slow[] | select(.region == 1)] as $steps |
	($steps | length) == 40 and all($steps[]; ($writes[.i | tostring] // 0) == .index % 7) and
	$faults[$steps[] | select(.index == 20).i | tostring] >= 32 and fits'

finish
