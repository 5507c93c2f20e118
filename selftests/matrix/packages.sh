#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The debs and the rpms pass their linters and install in a clean root, where DKMS builds the module.
# A guest boots that root, without the checkout, and measures a program. Removing them leaves nothing.
# The root is a Debian like this machine's, so nothing resolves the dependencies of the rpms.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/matrix/root.bash"

suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
series=6.12
[ "$suite" != bookworm ] || series=6.1

# The kernel's own modules are left out, since the guest needs none and depmod would read them all.
prepare_root()
{
	local kernel

	kernel=$("$KTAU_SOURCE/tools/vm/fetch" "$series") && release=$(<"$kernel/release") &&
		in_root "apt-get install -y -qq --no-install-recommends ccache dkms python3 rpm linux-headers-$release" &&
		cp "$kernel/boot/config-$release" "$root/boot" &&
		cp "$kernel/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$root/lib/modules/$release" &&
		echo /usr/lib64 >"$root/etc/ld.so.conf.d/lib64.conf"
}

# shellcheck disable=SC2016 # The shell in the guest expands them.
main_job()
{
	rm -rf guest
	ROOT=$root OUT=$scratch/guest "$KTAU_SOURCE/tools/vm/boot" "$series" '
		set -e
		export PATH=/usr/sbin:/usr/bin
		test ! -e "$KTAU_SOURCE/Makefile"
		cd /root
		modprobe ktau
		ktau run -e vfs_write -- dd if=/dev/zero of=/dev/null count=500 status=none
		ktau report --json >$OUT/report.json
		ktau run --io -- dd if=/dev/zero of=zeros count=7 status=none 2>$OUT/io.txt
		ktau run -q -o py --python -- python3 -Bc "import ktau; ktau.region(\"step\")(lambda: 0)()"
		ktau report --regions --all py >$OUT/python.txt'
}

# try FORMAT 'INSTALL' 'REMOVE'
try()
{
	cp "$KTAU_BUILD/$1"/*."$1" "$root/tmp"
	check "the ${1}s install" in_root "cd /tmp && PATH=/usr/lib/ccache:\$PATH $2 ./*.$1" ||
		{ diag "$(tail -n 30 "$root"/var/lib/dkms/ktau/*/build/make.log)"; return 1; }
	like "DKMS has built and installed the module" "$(in_root 'dkms status ktau')" "$release.*: installed"
	check "there is a group ktau" grep -q ^ktau: "$root/etc/group"
	check "a guest loads the module and runs the tools" main_job
	json "dd called write and vfs_write 500 times" guest/report.json \
		'.complete and [.threads[].regions[0].events | .sys_write.calls, .vfs_write.calls] == [500, 500]'
	check "the wrapper for I/O names the file" grep -q zeros guest/io.txt
	like "Python has its hooks and its module" "$(<guest/python.txt)" 'step .*__main__.<lambda>'
	check "the ${1}s are removed" in_root "$3 && groupdel ktau"
	silent "and leave nothing" find "$root"/{etc,usr,var/lib/dkms} -name '*ktau*'
}

make_packages()
{
	make -s -C "$KTAU_SOURCE" O="$KTAU_BUILD" "$1"
}

lint()
{
	# shellcheck source=/dev/null
	(. "$KTAU_SOURCE/tools/vm/lib.sh" && install_packages "$1") && "$@"
}

check "make deb" make_packages deb &&
	check "lintian" lint lintian --allow-root --fail-on error,warning "$KTAU_BUILD"/deb/*.changes
check "make rpm" make_packages rpm &&
	check "rpmlint" lint rpmlint --strict --config "$KTAU_SOURCE/tools/packaging/rpmlint.toml" "$KTAU_BUILD"/rpm/*.rpm

export SHARE=1
fresh_root "$suite"
check "a clean root has DKMS and the headers of Linux $series" prepare_root || finish
try deb 'apt-get install -y -qq --no-install-recommends' "apt-get purge -y -qq 'ktau*' 'libktau*' python3-ktau"
try rpm 'rpm --install --nodeps' 'rpm --query --all | xargs rpm --erase --nodeps'
finish
