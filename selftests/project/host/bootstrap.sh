#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Where tools/bootstrap cannot do its job, it names the packages, installs nothing and fails.
# Where it can, it installs them, even beside another command that does.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# No package is installed, and a package manager only writes down how it was called.
mkdir mocks
for program in apt-get dnf zypper sudo; do
	printf '#!/bin/sh\necho "%s $*" >>"%s/calls"\n' $program "$scratch" | install /dev/stdin mocks/$program
done
ln -s /bin/false mocks/dpkg-query
ln -s /bin/false mocks/make

# bootstrap COMMAND ID ID_LIKE VERSION_ID
bootstrap()
{
	: >calls
	printf 'PRETTY_NAME="Mock Linux"\nID="%s"\nID_LIKE="%s"\nVERSION_ID="%s"\n' "${@:2}" >os-release
	run env PATH="$scratch/mocks:$PATH" O="$scratch/build" KTAU_OS_RELEASE="$scratch/os-release" \
		"$KTAU_SOURCE/tools/bootstrap" "$1"
}

# names ID ID_LIKE VERSION_ID REGEX
names()
{
	local command

	for command in demo test; do
		bootstrap $command "${@:1:3}"
		like "$command on $1 $3 fails, and names the packages" "$status $err" \
			"^1 .*Mock Linux.*$4.*cannot work here.*Debian 12 or 13.*qemu"
		silent "and installs nothing" cat calls
	done
}

names rhel fedora 9.4 'sudo dnf install gcc .* libnl3-devel .* kernel-devel.*CRB and EPEL'
names rocky 'rhel centos fedora' 9.4 'sudo dnf install gcc .* json-c-devel '
names fedora '' 42 'sudo dnf install gcc .* elfutils-libelf-devel '
names sles suse 15.6 'sudo zypper install gcc .* libjson-c-devel .* kernel-default-devel'
names opensuse-leap 'suse opensuse' 15.6 'sudo zypper install gcc '
names ubuntu debian 24.04 'sudo apt install gcc .* libglib2.0-dev .* linux-headers-generic'
names debian '' 11 'sudo apt install gcc .* libiberty-dev'
names arch '' '' ' gcc .* libglib2.0-dev .*counterparts'

bootstrap build-deps rhel fedora 9.4
like "build-deps names them too" "$status $err$(<calls)" '^1 .*sudo dnf install gcc .*left out\.$'
bootstrap build-deps ubuntu debian 24.04
like "but installs them on Ubuntu" "$status $(<calls)" '^0 .*apt-get install .* libotf2-trace-dev '
bootstrap host-deps debian '' 11
like "host-deps installs on Debian 11" "$status $(<calls)" '^0 .*apt-get install .* libglib2.0-dev .* jq '
unlike "neither OTF2, which it lacks, nor QEMU" "$(<calls)" 'otf2|qemu'
bootstrap deps debian '' ''
like "deps installs on Debian's unstable" "$status $(<calls)" '^0 .*apt-get install .* qemu-system-x86 '

# Like the real "apt-get update", this one fails at once if another is running.
install /dev/stdin mocks/apt-get <<END
#!/bin/sh
mkdir "$scratch/busy" || exit 100
sleep 0.5
echo "\$1" >>"$scratch/calls"
rmdir "$scratch/busy"
END
printf '#!/bin/sh\nexec "$@"\n' | install /dev/stdin mocks/sudo
: >calls
for command in deps host-deps; do
	PATH="$scratch/mocks:$PATH" KTAU_OS_RELEASE="$scratch/os-release" "$KTAU_SOURCE/tools/bootstrap" $command 2>/dev/null &
done
wait
is "two commands that start together take turns" "$(sort calls | xargs)" 'install install update update'
finish
