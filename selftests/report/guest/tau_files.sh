#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once

. "$(dirname "$0")/../../lib/recording.sh"

export TAU_METRICS=TIME:KTAU_schedule_vol:KTAU_INCL_vfs_write:KTAU_NUM_vfs_write

for way in 'env KTAU_RECORD=1' 'ktau run -q'; do
	export PROFILEDIR=${way%% *}
	# shellcheck disable=SC2086 # A command and its arguments.
	run $way subject calls 30
	is "$way: each metric has its directory" "$(cd "$PROFILEDIR" && echo *)" \
		"MULTI__KTAU_INCL_vfs_write MULTI__KTAU_NUM_vfs_write MULTI__KTAU_blocked MULTI__TIME"
	check "with the region's count" grep -q '^"work" 30 30 30 30 ' \
		"$PROFILEDIR/MULTI__KTAU_NUM_vfs_write/profile.0.0.0"
done

finish
