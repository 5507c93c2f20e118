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

# count_check GROUP NAME COMMAND...: run COMMAND as one test, and add it to $passed or $failed. Its
# output is shown only if it fails.
count_check()
{
	local output status start=$SECONDS verdict=ok

	# Within a condition, an error would not stop the command.
	set +e
	output=$(set -e; "${@:3}" 2>&1)
	status=$?
	set -e
	if [ $status -eq 0 ]; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1)) verdict=FAIL
	fi
	printf '%-4s %-15s %-34s %3d s\n' $verdict "$1" "$2" $((SECONDS - start))
	[ $verdict = ok ] || echo "$output"
}

# print_totals: the last line of every run of tests. Fails if any test did.
print_totals()
{
	echo "$passed passed, $failed failed, ${skipped:-0} skipped"
	[ "$failed" -eq 0 ]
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

# The Debian release that this machine runs, such as bookworm.
host_suite()
{
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# mirror [security]: print the address from which this machine's apt gets Debian, or its security
# updates. Other repositories may use Debian's codename too, but none has its "-updates".
mirror()
{
	local suite uri
	local -A uris

	# shellcheck disable=SC2016 # apt expands these.
	while read -r suite uri; do
		uris[$suite]=${uris[$suite]:-${uri%/}}
	done < <(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' \
		 'Component: main' 'Identifier: Packages')
	suite=$(host_suite)
	uri=${uris[$suite-updates]:-${uris[$suite]:-${uris[stable]:-}}}
	[ -n "$uri" ] || die "apt's sources name no mirror of Debian $suite; add one to /etc/apt/sources.list"
	[ "${1:-}" != security ] || uri=${uris[$suite-security]:-$uri-security}
	echo "$uri"
}

# private_apt SUITE/ARCH PROGRAM ARG...: apt with sources and package lists of our own, which needs
# no root and leaves the system's alone.
private_apt()
{
	local state=$cache/apt/$1 arch=${1#*/}

	"$2" -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" \
		-o Dir::Etc::Preferences=/dev/null -o "Dir::Etc::PreferencesParts=$state/none" \
		-o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state" \
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)" \
		-o APT::Default-Release= -o Acquire::Retries=3 -o Acquire::Languages=none "${@:3}"
}

# A suite of backports comes with the release that it adds to.
fetch_lists()
{
	local suite=${1%/*} key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local release=${suite%-backports} main security

	main=$(mirror)
	security=$(mirror security)
	{
		echo "$main $release"
		echo "$security $release-security"
		[ "$suite" = "$release" ] || echo "$main $suite"
	} | awk -v key="$key" '{ print "deb", key, $0, "main"; print "deb-src", key, $0, "main" }' >sources.list
	mkdir -p lists/partial none
	private_apt "$1" apt-get update -qq --error-on=any
}

# update_lists SUITE/ARCH: a mirror drops old kernels, so lists are trusted for a day.
update_lists()
{
	cached "apt/$1" "$(date +%F)" fetch_lists "$1" >/dev/null
}

# depends SUITE/ARCH PACKAGE REGEX: print the dependencies of PACKAGE that match.
depends()
{
	update_lists "$1"
	private_apt "$1" apt-cache depends "$2" | sed -n 's/^ *|\?\(Pre\)\?Depends: //p' | grep -E "$3" ||
		die "Debian's $1 does not offer $2, or it needs nothing like $3"
}

# closure SUITE/ARCH PACKAGE...: print the packages, and all that they depend on.
closure()
{
	update_lists "$1"
	private_apt "$1" apt-get install -s --no-install-recommends "${@:2}" | awk '$1 == "Inst" { print $2 }'
}

# unpack SUITE/ARCH PACKAGE...: download packages and unpack them here, without installing them.
unpack()
{
	local deb

	update_lists "$1"
	say "fetching ${*:2:3}$([ $# -le 4 ] || echo " and $(($# - 4)) more") into $PWD"
	private_apt "$1" apt-get download -qq "${@:2}"
	for deb in ./*.deb; do
		dpkg --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner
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
	# "apt-get update" fails at once beside another, so commands that start together take turns.
	# They lock a directory that every machine has and every user can open.
	flock -o /var/lib "${sudo[@]}" apt-get update -qq >&2
	flock -o /var/lib "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
		--no-install-recommends -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "${missing[@]}" >/dev/null
}

# quiet_make ARG...: a make of its own, which compiles through ccache if that is installed.
quiet_make()
{
	env -u MAKEFLAGS -u O PATH="/usr/lib/ccache:$PATH" make -s -j"$(nproc)" "$@"
}

# make_user ARG...: build user space quietly, one make at a time.
make_user()
{
	locked "$build/.lock" quiet_make -C "$top" O="$(realpath -m --relative-base="$top" "$build")" "$@" >/dev/null
}

is_arm64()
{
	[[ $1 == arm64* ]]
}

# target SERIES: make what follows build for that guest, and name the engine that it will use.
target()
{
	local root libs engine=ftrace

	if is_arm64 "$1" || [ "$1" = 5.10 ]; then
		engine=kretprobe
	fi
	export KTAU_ENGINE=${KTAU_ENGINE:-$engine}
	is_arm64 "$1" || return 0
	root=$("$top/tools/vm/fetch" arm64-root)
	libs=$root/usr/lib/aarch64-linux-gnu
	build=$build/arm64
	export CC=aarch64-linux-gnu-gcc CXX='' FC='' PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libs/pkgconfig \
		LDFLAGS="-L$libs -Wl,-rpath-link,$libs"
}
