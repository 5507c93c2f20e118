# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib/tap.sh.
#
# For the tests that run in another Debian. See tools/vm/root.

# in_root 'COMMAND': in the Debian $suite that is kept as $root_name. It gets none of this run's settings,
# which name directories that are not there.
in_root()
{
	KEEP=$root_name env -u KTAU_BUILD -u KTAU_SOURCE -u KTAU_SHARED -u KTAU_TEST_LIMIT_S \
		"$KTAU_SOURCE/tools/vm/root" "$suite" "$1"
}

# kept_root SUITE NAME: go on in the root that the last run left, and set $root to its directory.
kept_root()
{
	suite=$1 root_name=$2
	root=$("$KTAU_SOURCE/tools/vm/root" where "$root_name") || exit
}

# fresh_root SUITE: start a root that is removed when the test ends.
fresh_root()
{
	kept_root "$1" "$(basename "$0" .sh)-$1-$$"
	defer "$KTAU_SOURCE/tools/vm/root" remove "$root_name"
}

# add_user: alice may use sudo, and has a copy of the source in ~/ktau.
add_user()
{
	in_root 'apt-get install -y -qq --no-install-recommends sudo && useradd -m alice &&
		 echo "alice ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/alice && mkdir /home/alice/ktau' || return
	git -C "$KTAU_SOURCE" ls-files -z --cached --others --exclude-standard |
		tar -C "$KTAU_SOURCE" --null --ignore-failed-read -T - -c | tar -C "$root/home/alice/ktau" -x &&
		in_root 'chown -R alice: /home/alice'
}

# as_alice 'COMMAND': in her copy of the source, with the environment of a login.
as_alice()
{
	in_root "runuser --login --shell /bin/bash alice -c 'cd ktau && '${1@Q}"
}

# passes NAME COMMAND...: COMMAND succeeds, and its last line says that tests ran and none failed.
passes()
{
	local totals

	run "${@:2}"
	totals=${out##*$'\n'}
	like "$1" "$status: $totals" '^0: [1-9][0-9]* passed, 0 failed, [0-9]+ skipped$' ||
		diag "$(tail -n 30 <<<"$err")" "$(grep -v '^ok ' <<<"$out" | tail -n 60)"
	diag "$totals"
}

# host_tests SUITE: the root is kept, so that a later run installs nothing and compiles little.
host_tests()
{
	kept_root "$1" "host-tests-$1"
	export SHARE=1
	check "the dependencies install" in_root \
		'tools/bootstrap host-deps && apt-get install -y -qq --no-install-recommends ccache' || return
	# shellcheck disable=SC2016 # The shell in the root expands them.
	check "everything builds without a warning" in_root \
		'rm -rf "$O" && PATH=/usr/lib/ccache:$PATH make -sk -j"$(nproc)" WERROR=1 default selftests >/dev/null' ||
		return
	# What a crashed mpirun left would stop one that gets the same process ID.
	rm -rf "$root"/tmp/{ompi,prte,prterun}.*
	# shellcheck disable=SC2016
	passes "the host's tests pass, of those that boot no guest" in_root \
		'WERROR=1 selftests/run host $(grep -Lx "# boots: guest" selftests/*/host/*.{c,sh})'
}
