#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau run --python and the module ktau, with this system's Python or else $KTAU_PYTHON.

. "$(dirname "$0")/../checks.sh"

python=${KTAU_PYTHON:-$python}
check_python
finish
