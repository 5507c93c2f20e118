#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: features.sh CC [FLAG...]
#
# Print a macro for each feature that the kernel's headers have. Stable series take backports, so
# a version number would not tell.

set -eu

# feature MACRO HEADER STATEMENT CC...
feature()
{
	macro=$1 header=$2 statement=$3
	shift 3
	if printf '#include <%s>\nvoid f(void);\nvoid f(void) { %s }\n' "$header" "$statement" |
		"$@" -DKBUILD_MODNAME='"ktau"' -Werror=implicit-function-declaration \
			-fsyntax-only -x c - 2>/dev/null; then
		echo "#define $macro"
	fi
}

feature HAVE_VM_FLAGS_MOD linux/mm.h 'vm_flags_mod(NULL, 0, 0);' "$@"
