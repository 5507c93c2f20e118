#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktaud's unit as "make install" leaves it, under an ordinary user's own systemd.

. "$(dirname "$0")/../lib/own_guest.sh"

if ! in_guest; then
	(
		. "$KTAU_SOURCE/tools/vm/lib.sh"
		install_packages systemd
		make_user install PREFIX=/usr/local DESTDIR="$build/installed"
	) || exit
fi
move_to_guest

. "$(dirname "$0")/../lib/recording.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

cp -a "$KTAU_BUILD/installed/usr/local" /usr
add_user
export XDG_RUNTIME_DIR=/run/user/$guest_uid
unset KTAU_DAEMON

# What the system's manager would have prepared.
group=/sys/fs/cgroup/user
mkdir -p /run/systemd/system "$XDG_RUNTIME_DIR" $group
chown -R "$guest_uid" "$XDG_RUNTIME_DIR" $group .

systemctl()
{
	as_user systemctl "$@"
}

user()
{
	systemctl --user "$@"
}

log_in()
{
	(echo $BASHPID >$group/cgroup.procs && as_user /lib/systemd/systemd --user) >>systemd.log 2>&1 &
	manager=$!
	while kill -0 $manager && ! user -q is-active default.target 2>/dev/null; do
		sleep 3
	done
}

daemon_pid()
{
	as_user ktau ctl --json 2>/dev/null | jq -e .pid
}

is_restarted()
{
	[[ $(daemon_pid) != @("$1"|'') ]]
}

log_in
follow reference/recording.md
followed_all
first=$(daemon_pid)
is "the daemon is ready then, and is the unit's main process" "$first" "$(user show -P MainPID ktaud)"

run as_user env KTAU_RUN=killed KTAU_EVENT=sys_write subject calls 50 raise 9
like "it collects for a program outside the unit" "$(ls ktau.out/killed)" "^$first-[0-9a-f]+.ktau$"

as_user env KTAU_RUN=live KTAU_RECORD=1 subject calls 5 touch a await b calls 2 touch c await d \
	>live.out 2>/dev/null &
program=$!
wait_for test -s a
user reload ktaud
read_recording ktau.out/live
recorded "reload flushes" 'calls("work") == 5'
read_recording ktau.out/killed
recorded "kernel totals outlast SIGKILL" 'calls("work") == 50 and .threads[0].regions[0].events != null'

touch b && wait_for test -s c
user stop ktaud
read_recording ktau.out/live
recorded "stop finishes the recordings" 'calls("work") == 7'
is "and is no failure" "$(user show -P Result ktaud) $(ls "/tmp/ktaud-$guest_uid")" "success "
touch d
finished $program
is "the program runs on" "$status $(<live.out)" "0 done"

user start ktaud
second=$(daemon_pid)
kill -KILL "$second"
check "a killed daemon is started again" wait_for is_restarted "$second"

user exit
finished $manager
run as_user ktau ctl
like "it ends with the user's manager" "$status $err" '^1 .*not running'
log_in
check "and starts at the next login" wait_for daemon_pid

[ "$tap_failures" = 0 ] || diag "$(<systemd.log)"
finish
