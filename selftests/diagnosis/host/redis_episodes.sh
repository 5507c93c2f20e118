#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A minute of Redis has the three episodes that were planted in it. This case of diagnosis.sh is
# a long one, and so has a guest and a time limit of its own.
#
# runs: once
# boots: guest

export KTAU_DIAGNOSIS='redis_episodes stall_episode'
# shellcheck source=selftests/diagnosis/host/diagnosis.sh
. "$(dirname "$0")/diagnosis.sh"
