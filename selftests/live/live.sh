# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # The tests use these.
#
# For guest tests of the commands that talk to the module. Source it after tap.sh.

counted=$KTAU_BUILD/selftests/programs/counted

# Put one of these before a command. The ids are those of support.h.
as_member=(setpriv --reuid 4001 --regid 4001 --groups 4000)
as_stranger=(setpriv --reuid 4002 --regid 4002 --clear-groups)
chgrp 4000 /dev/ktau
chmod 755 .

# start_counted COMMAND...: run a command line of $counted until it sleeps, and set $pid.
start_counted()
{
	mkfifo to from
	"$@" <to >from &
	pid=$!
	exec 8>to 9<from
	rm to from
	read -r _ <&9
	wait_for asleep
}

asleep()
{
	[[ $(<"/proc/$pid/stat") == *') S '* ]]
}

# poke: make it do its 100 calls, and sleep again.
poke()
{
	printf x >&8
	read -r _ <&9
	wait_for asleep
}

stop_counted()
{
	exec 8>&- 9<&-
	wait "$pid"
}
