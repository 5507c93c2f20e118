# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # See ../vm/lib.sh, which comes first.
#
# Which distribution this is, and what it calls the packages that KTAU needs.

os_release()
{
	# shellcheck disable=SC1090
	(. "${KTAU_OS_RELEASE:-/etc/os-release}" && echo "${!1:-}") 2>/dev/null || true
}

os_id=$(os_release ID)
os_version=$(os_release VERSION_ID)
os_name=$(os_release PRETTY_NAME)
os_name=${os_name:-this distribution}

case " $os_id $(os_release ID_LIKE) " in
*' debian '* | *' ubuntu '*) package_manager=apt ;;
*' fedora '* | *' rhel '*) package_manager=dnf ;;
*suse* | *' sles '*) package_manager=zypper ;;
*) package_manager= ;;
esac

# dependencies apt|dnf|zypper GROUP...: print the names, one to a line. Debian 11 has no OTF2.
dependencies()
{
	local none='^-$'

	[ "$os_id:$os_version" != debian:11 ] || none+='|otf2'
	awk -v manager="$1" -v groups=" ${*:2} " -v none="$none" '
		BEGIN { column["apt"] = 2; column["dnf"] = 3; column["zypper"] = 4 }
		NF && index(groups, " " $1 " ") {
			n = split($column[manager], names, ",")
			for (i = 1; i <= n; i++)
				if (names[i] !~ none && !seen[names[i]]++)
					print names[i]
		}' "$top/tools/packaging/dependencies"
}
