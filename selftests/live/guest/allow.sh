#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau allow.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/live/live.sh"

file=/etc/ktau/allow
defer rm -rf /etc/ktau

run ktau allow add ktau_fx_leaf 'ktau-twin-a:*,ktau_fx_leaf' not_yet
like "a pattern that matches nothing is added with a note" "$status $err" "^0 ktau: 'not_yet' matches no"
run "${as_member[@]}" ktau allow
is "a member reads the list" "$out$err" $'ktau_fx_leaf\nktau_twin_a:*\nnot_yet'
check "and may measure what is on it" "${as_member[@]}" "$counted" ktau_fx_leaf,ktau_twin_clone
run "${as_member[@]}" ktau allow add vfs_read
like "but cannot change it" "$status $err" '^1 .*Permission denied; try sudo'

printf '\xef\xbb\xbfktau_fx_outer, ktau_fx_leaf # for I/O\r\n# ktau_fx_leaf\r\nktau_fx_leaf\r\nktau_fx_sleep' >$file
run ktau allow list
like "an edited file is noticed" "$err" 'differs.*ktau allow apply'
run "${as_member[@]}" ktau allow apply
like "a member cannot apply it" "$status $err" '^1 .*CAP_SYS_ADMIN'
ktau allow remove ktau_fx_leaf
is "removing keeps the rest of the file" "$(<$file)" $'\xef\xbb\xbfktau_fx_outer, # for I/O\r\n# ktau_fx_leaf\r\nktau_fx_sleep'
run "${as_member[@]}" "$counted" ktau_fx_leaf
like "and takes effect" "$err" 'not permitted'

cp $file before
run ktau allow remove ktau_fx_outer vfs_read
like "removing what is not there fails" "$status $err" "^1 .*'vfs_read' is not on the list"
run ktau allow add 0xffff
like "an address is refused" "$status $err" '^1 .*no address'
seq -f 'a_rather_long_name_of_a_function_%g' 1000 >many
run ktau allow add @many
like "a list past the limit is refused" "$status $err" '^1 .*past its limit of 16384'
run ktau allow add '*'
like "every function must be asked for in words" "$status $err" '^1 .*write all-functions'
check "none of which changed the file" cmp before $file

wait_for rmmod ktau 2>/dev/null
run ktau allow add ktau_fx_middle
like "without the module the file is still changed" "$status $err" '^0 .*not loaded'
"$KTAU_SOURCE/tools/vm/load"
chgrp 4000 /dev/ktau
run "${as_member[@]}" ktau list 'ktau_fx_*'
is "and is applied at load" "$(xargs <<<"$out")" 'ktau_fx_middle ktau_fx_outer ktau_fx_sleep'

printf 'ktau_fx_leaf\n/*\n * disk\n */\nvfs_write\n' >$file
cp $file before
for verb in apply 'add vfs_read' 'remove vfs_write'; do
	# shellcheck disable=SC2086 # The verb has an operand.
	run ktau allow $verb
	like "a bad line stops $verb" "$status $err" "^1 ktau: $file: line 2: '/\*'.*Nothing was changed"
done
is "and changes neither the list nor the file" "$(ktau allow 2>/dev/null | xargs; cmp before $file)" \
	'ktau_fx_outer ktau_fx_sleep ktau_fx_middle'

chmod 600 $file
wait_for rmmod ktau 2>/dev/null
"$KTAU_SOURCE/tools/vm/load"
chgrp 4000 /dev/ktau
run "${as_member[@]}" "$counted" ktau_fx_leaf
like "at load it allows nothing" "$err" 'not permitted'
like "the kernel's log names the line" "$(dmesg)" "no function is allowed: $file: line 2: "
run "${as_member[@]}" ktau doctor
like "and so does the doctor, also to one who cannot read the file" "$status $out" \
	"^1 .*FAIL +allow +.*$file: line 2: "

echo '*' >/etc/ktau/site
chown 4002:4000 /etc/ktau/site
chmod 640 /etc/ktau/site
ln -sf site $file
ktau allow remove '*' && ktau allow add all-functions
check "all-functions takes the place of a bare *" "${as_member[@]}" "$counted" ktau_fx_leaf
is "the file keeps its link, owner and mode" "$(stat -c '%a %u %g' /etc/ktau/site) $(<"/etc/ktau/site")" \
	'640 4002 4000 all-functions'
run ktau doctor
unlike "and the doctor is content" "$out" '(FAIL|warn) +allow'

finish
