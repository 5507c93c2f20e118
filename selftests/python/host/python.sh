#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau run --python and the module ktau.

. "$(dirname "$0")/../checks.sh"

check_python
finish
