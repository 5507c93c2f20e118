#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The installed collection runs under the kernel's own run_kselftest.sh, without the checkout.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# The runner opens /dev/stdout anew, which would overwrite a file.
kselftest()
{
	env -i "PATH=$PATH" "KTAU_DISPOSABLE_MACHINE=${disposable:-}" installed/run_kselftest.sh "$@" | cat
}

chmod 755 .
check "the collection installs" "$KTAU_SOURCE/selftests/install" installed kmod_requests api_counters_reads
"$KTAU_SOURCE/tools/vm/load" -u
mount -t tmpfs none "$KTAU_BUILD" && defer umount "$KTAU_BUILD"
mount -t tmpfs none "$KTAU_SOURCE" && defer umount "$KTAU_SOURCE"

run kselftest --list
is "the runner lists it" "$out" $'ktau:kmod_requests\nktau:api_counters_reads'
run kselftest
is "a machine that is not known to be disposable is left alone" \
	"$(grep -c '^ok .* # SKIP' <<<"$out") $(lsmod | grep -c ktau)" "2 0"

disposable=1
run kselftest --collection ktau
is "both tests pass" "$(grep -E '^(not )?ok' <<<"$out")" \
	$'ok 1 selftests: ktau: kmod_requests\nok 2 selftests: ktau: api_counters_reads' || diag "$out"
like "and really ran" "$out" 'PASSED: [1-9].*PASSED: [1-9]'
cp /bin/false installed/ktau/build/selftests/kmod/guest/kmod_requests
run kselftest --test ktau:kmod_requests
like "a test that fails is reported" "$out" 'not ok 1 selftests: ktau: kmod_requests # exit=1'
ln -sf /bin/sleep installed/ktau/sleep
echo ktau:sleep >>installed/kselftest-list.txt
sed -i 's/^timeout=.*/timeout=1/' installed/ktau/settings
run env KSELFTEST_SLEEP_ARGS=100 sh -c 'installed/run_kselftest.sh --test ktau:sleep | cat'
like "the runner takes its limit from the installed settings" "$out" 'not ok 1 .*sleep # TIMEOUT 1 seconds'
finish
