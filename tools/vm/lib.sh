# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Shared by the scripts that build, boot and test.

set -euo pipefail
shopt -s nullglob inherit_errexit

# depmod and modprobe are not in an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build=$(realpath -m "${O:-$top/build}")
cache=$(realpath -m "${KTAU_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktau}")

# A line of the console that fails whatever was running.
# shellcheck disable=SC2034
kernel_complaint='BUG:|WARNING:|Oops|Kernel panic|general protection|UBSAN:|INFO: (task|rcu|trying)|cut here|list_(add|del) corruption|suspected memory leak'

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# usage: print the comment at the head of the script, and exit as a wrong call does.
usage()
{
	sed -n '4,/^$/s/^# \?//p' "$0" >&2
	exit 2
}

# locked FILE COMMAND...: run COMMAND, in a subshell, while no one else holds FILE.
locked()
{
	mkdir -p "$(dirname "$1")"
	(
		flock 9
		"${@:2}" 9>&-
	) 9>"$1"
}

fill_once()
{
	local dir=$1 version=$2

	[ "$(cat "$dir/.version" 2>/dev/null)" != "$version" ] || return 0
	rm -f "$dir/.version"
	mkdir -p "$dir"
	cd "$dir"
	"${@:3}" >&2
	echo "$version" >"$dir/.version"
}

# cached NAME VERSION COMMAND...: print the cache's directory NAME, having run COMMAND in it unless
# that already succeeded for VERSION. Checkouts share the cache.
cached()
{
	locked "$cache/$1.lock" fill_once "$cache/$1" "${@:2}"
	echo "$cache/$1"
}

# private_apt ARCH PROGRAM ARG...: apt with package lists of our own, which needs no root and leaves
# the system's architectures alone.
private_apt()
{
	local state=$cache/apt/$1

	mkdir -p "$state/lists/partial"
	"$2" -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state" \
		-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)" \
		-o Acquire::Retries=3 -o Acquire::Languages=none "${@:3}"
}

# update_lists ARCH: a mirror drops old kernels, so lists are trusted for a day.
update_lists()
{
	cached "apt/$1" "$(date +%F)" private_apt "$1" apt-get update -qq --error-on=any >/dev/null
}

# depends ARCH PACKAGE REGEX: print the dependencies of PACKAGE that match.
depends()
{
	update_lists "$1"
	private_apt "$1" apt-cache depends "$2" | sed -n 's/^ *|\?Depends: //p' | grep -E "$3" ||
		die "Debian's $2 ($1) is not on offer; apt needs the sources of Debian 12 and its security updates"
}

# unpack ARCH PACKAGE...: download packages and unpack them here, without installing them.
unpack()
{
	local deb

	update_lists "$1"
	say "fetching ${*:2} into $PWD"
	private_apt "$1" apt-get download -qq "${@:2}"
	for deb in ./*.deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# install_packages PACKAGE...: install those that are missing, saying which.
install_packages()
{
	local package missing=() sudo=()

	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	say "installing ${missing[*]}"
	if [ "$EUID" -ne 0 ]; then
		command -v sudo >/dev/null || die "sudo is missing; as root, run: apt-get install ${missing[*]}"
		sudo=(sudo)
	fi
	"${sudo[@]}" apt-get update -qq >&2
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "${missing[@]}" >/dev/null
}

# quiet_make ARG...: a make of its own, which compiles through ccache if that is installed.
quiet_make()
{
	env -u MAKEFLAGS -u O PATH="/usr/lib/ccache:$PATH" make -s -j"$(nproc)" "$@"
}

# make_user ARG...: build user space quietly, one make at a time.
make_user()
{
	locked "$build/.lock" quiet_make -C "$top" O="$(realpath --relative-base="$top" "$build")" "$@" >/dev/null
}

# target SERIES: make what follows build for that guest, and name the engine that it will use.
target()
{
	local root libs

	export KTAU_ENGINE=${KTAU_ENGINE:-$([ "$1" = arm64 ] && echo kretprobe || echo ftrace)}
	[ "$1" = arm64 ] || return 0
	root=$("$top/tools/vm/fetch" arm64-root)
	libs=$root/usr/lib/aarch64-linux-gnu
	build=$build/arm64
	export CC=aarch64-linux-gnu-gcc CXX='' FC='' PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libs/pkgconfig \
		LDFLAGS="-L$libs -L$root/lib/aarch64-linux-gnu -Wl,-rpath-link,$libs:$root/lib/aarch64-linux-gnu"
}
