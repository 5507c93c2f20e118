#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# tools/vm/fetch passes over a kernel of which Debian offers only a part so far.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# The lists of packages count as fresh, so nothing is downloaded.
lists=cache/apt/trixie-backports/amd64
mkdir -p mocks $lists
printf '#!/bin/sh\ncat "%s/packages"\n' "$scratch" | install /dev/stdin mocks/apt-cache
printf '#!/bin/sh\necho %s\n' today | install /dev/stdin mocks/date
echo today >$lists/.version

# series PACKAGE...: print the series before the newest, when Debian offers 7.1, 7.2 and these.
series()
{
	printf '%s\n' linux-{headers,image}-{7.1.9,7.2.10}+deb13-amd64 "$@" >packages
	PATH=$scratch/mocks:$PATH KTAU_CACHE=$scratch/cache "$KTAU_SOURCE/tools/vm/fetch" series | xargs
}

next=7.3.1+deb13-amd64
is "a release with headers and an image is the newest" "$(series linux-{headers,image}-$next)" '5.10 6.1 6.12 7.1 7.2'
is "one whose image has yet to be signed is not" \
	"$(series linux-headers-$next linux-image-$next-{dbg,unsigned})" '5.10 6.1 6.12 7.1'
is "nor is one without headers" "$(series linux-image-$next)" '5.10 6.1 6.12 7.1'
finish
