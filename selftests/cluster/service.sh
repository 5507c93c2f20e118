#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau@.service as "make install" leaves it, under a system manager that is the first process of
# namespaces of its own.
# shellcheck disable=SC2016 # Single quotes hold jq's variables.

. "$(dirname "$0")/../lib/own_guest.sh"

if ! in_guest; then
	(
		. "$KTAU_SOURCE/tools/vm/lib.sh"
		install_packages systemd redis-server
		make_user install PREFIX=/usr/local DESTDIR="$build/installed"
	) || exit
fi
move_to_guest

. "$(dirname "$0")/../lib/recording.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

units=/etc/systemd/system state=/var/lib/ktau/redis-server

cp -a "$KTAU_BUILD/installed/usr/local" /usr
add_user
mkdir -p $units/ktau@redis-server.service.d
# The guest needs none of what a machine does at boot.
rm -rf /{etc,lib,usr/lib}/systemd/system/*.wants /{lib,usr/lib}/systemd/system-generators
systemd-machine-id-setup &>/dev/null
cat >$units/test.target <<-UNIT
	[Unit]
	Wants=basic.target systemd-journald.service
UNIT
cat >$units/redis-server.service <<-UNIT
	[Service]
	Type=notify
	User=tester
	Slice=data-hot.slice
	ExecStart=/usr/bin/redis-server --port 0 --unixsocket /home/tester/socket --save '' --supervised systemd
UNIT
cat >$units/ktau@redis-server.service.d/override.conf <<-UNIT
	[Service]
	Environment=OLD_RUNS=1M OPTIONS=--metrics=/run/ktau/%i/ktau.prom
UNIT

container=guest unshare --pid --fork --mount-proc --cgroup sh -c \
	'mount -t tmpfs run /run && exec /lib/systemd/systemd --unit=test.target' &>systemd.log &
wait_for pgrep -P $! >manager

on_node()
{
	nsenter --all --target "$(<manager)" "$@"
}

# The manual's examples call these two.
sudo()
{
	on_node "$@"
}

journalctl()
{
	on_node journalctl "$@"
}

logged()
{
	journalctl -q -o cat -u "$1" | grep "$2"
}

# has_attached COUNT
has_attached()
{
	[ "$(logged ktau@redis-server 'attached to' | wc -l)" = "$1" ]
}

# keep_busy start|restart: do that to the service, give it some requests, and print its pid.
keep_busy()
{
	on_node systemctl "$1" redis-server && redis-cli -s /home/tester/socket -r 5 -i 0.05 ping >/dev/null
	on_node systemctl show -P MainPID redis-server
}

check "systemd starts" wait_for on_node systemctl -q is-active test.target
silent "it finds no fault in the unit" on_node systemd-analyze verify --man=no ktau@redis-server.service
# The watcher can be enabled while the service is stopped.
follow service.md enable
wait_for has_attached 1
check "it waits at the path that the service will have" \
	logged ktau@redis-server '/data.slice/data-hot.slice/redis-server.service has no thread now'
watcher=$(on_node systemctl show -P MainPID ktau@redis-server)
like "it is not root, and has only CAP_PERFMON" "$(on_node cat "/proc/$watcher/status")" \
	$'Uid:\t6[0-9]{4}\t.*CapEff:\t0000004000000000\n.*NoNewPrivs:\t1\nSeccomp:\t2'

first=$(keep_busy start)
second=$(keep_busy restart)
check "anyone can read its metrics" wait_for on_node setpriv --reuid 4002 \
	grep -q '^ktau_thread_seconds_total{.*program="redis-server"' /run/ktau/redis-server/ktau.prom
mkdir -p /var/lib/prometheus/node-exporter
follow service.md 'report|journalctl|ln'
followed_all
check "the link leads to them" on_node test -s /var/lib/prometheus/node-exporter/ktau-redis-server.prom
on_node systemctl stop ktau@redis-server
is "to stop it is no failure" "$(on_node systemctl show -P Result ktau@redis-server)" success

read_recording $state
recorded "both lives of the service are recorded from their birth" '.complete and .lost == {} and
	([.threads[] | select(.pid == .tid) | [.pid, .comm]] | unique) as $seen |
	all('"$first, $second"'; . as $pid | [$seen[] | select(.[0] == $pid)] | length >= 2 and
		any(.[1] == "redis-server"))'
recorded "with the names of its functions" '[.. | .function? // empty] | any(. == "aeMain")'
run as_user ls $state
like "other users cannot read the recording" "$status $err" '^2 .*Permission denied'

kept=$(ls $state)
mkdir $state/old
head -c 2M /dev/zero >$state/old/1.ktau
touch -d yesterday $state/old
chown -R --reference=$state/ $state/old
on_node systemctl start ktau@redis-server
wait_for has_attached 2
is "a new start keeps the last run, and removes one that finds no room" \
	"$(find $state/ -mindepth 1 -maxdepth 1 | wc -l) $(ls -d "$state/$kept")" "2 $state/$kept"

on_node systemctl start ktau@redis-sevrer
check "a misspelt unit is named in the journal" \
	wait_for logged ktau@redis-sevrer "no cgroup or unit 'redis-sevrer'; did you mean"

[ "$tap_failures" = 0 ] || diag "$(<systemd.log)" "$(on_node journalctl -q -o cat _TRANSPORT={journal,stdout})"
kill -KILL "$(<manager)"
finish
