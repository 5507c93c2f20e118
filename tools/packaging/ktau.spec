# SPDX-License-Identifier: MIT
#
# "make rpm" defines ktau_version and ktau_date, and gives --with for each MPI that it finds.

%bcond_with openmpi
%bcond_with mpich

# Link-time optimization would undo the hiding of symbols in the classic archive.
%global _lto_cflags %{nil}
# As with the debs, there are no packages of debugging symbols.
%global debug_package %{nil}
%global _build_id_links none
# The back ends are private. RHEL's MPIs provide their libraries under other names than ELF's.
%global __provides_exclude_from ^%{_libdir}/ktau/
%global __requires_exclude ^lib(mpi|open-pal|open-rte)

%global about KTAU charges the time of each thread, and of each region of its code, to\
system calls, faults, interrupts, waits and chosen kernel functions.

Name:           ktau
Version:        %{ktau_version}
Release:        1%{?dist}
Summary:        Show what the kernel did to a program
License:        MIT
Group:          Development/Tools
Packager:       KTAU maintainers <maintainers@ktau.example>
Source0:        ktau-%{version}.tar
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  gcc
%if 0%{?fedora} || 0%{?rhel}
BuildRequires:  libomp-devel
%endif
BuildRequires:  make
BuildRequires:  pkgconfig(glib-2.0)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libnl-genl-3.0)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(liburcu-cds)
BuildRequires:  pkgconfig(python3)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  /usr/bin/protoc-c
Requires:       libktau1%{?_isa} = %{version}
Recommends:     ktau-dkms

%description
%{about}

This package holds the tools that record, report and export, and the manual.

%package dkms
Summary:        Kernel module of KTAU
License:        GPL-2.0-only AND MIT
Group:          System/Kernel
BuildArch:      noarch
Requires:       dkms
Requires(pre):  /usr/sbin/groupadd
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     ktau
Recommends:     (kernel-devel or kernel-default-devel)

%description dkms
%{about}

This package holds the source of the module, which DKMS builds for each
installed kernel from Linux 5.10 on, and gives its device to the group ktau.

%package -n libktau1
Summary:        Library of KTAU
Group:          System/Libraries

%description -n libktau1
%{about}

This package holds the shared library, through which a program reads its own
counters and marks its regions, and the wrappers for I/O, MPI, OpenMP
and GASP.

%package devel
Summary:        Headers and static libraries of KTAU
License:        MIT AND GPL-2.0-only WITH Linux-syscall-note
Group:          Development/Libraries
Requires:       libktau1%{?_isa} = %{version}

%description devel
%{about}

This package holds the headers, the static libraries, and the files for
pkg-config and CMake.

%package -n python3-ktau
Summary:        Python module of KTAU
Group:          Development/Libraries
Requires:       libktau1%{?_isa} = %{version}
Requires:       python3 >= 3.9

%description -n python3-ktau
%{about}

This package holds the module through which a Python program reads its own
counters and marks its regions.

%package openmpi
Summary:        Open MPI support for KTAU
Group:          Development/Tools
Requires:       ktau%{?_isa} = %{version}
Recommends:     (openmpi or openmpi4 or openmpi5)

%description openmpi
%{about}

This package lets KTAU measure the calls of programs that use Open MPI, and
gather their recordings.

%package mpich
Summary:        MPICH support for KTAU
Group:          Development/Tools
Requires:       ktau%{?_isa} = %{version}
Recommends:     mpich

%description mpich
%{about}

This package lets KTAU measure the calls of programs that use MPICH, and
gather their recordings.

%prep
%setup -q

# The wrappers turn _FORTIFY_SOURCE off, which they can do only if it is in CPPFLAGS.
%build
cflags=$(echo '%{optflags}' | sed 's/[^ ]*_FORTIFY_SOURCE[^ ]*//g')
%make_build CFLAGS="$cflags" CPPFLAGS=-D_FORTIFY_SOURCE=2 LDFLAGS='%{?build_ldflags}'

%install
make install install-dkms DESTDIR=%{buildroot} PREFIX=%{_prefix} LIBDIR=%{_libdir}
cd %{buildroot}
# rpm reads the dependencies of executable files only.
find .%{_libdir} .%{_prefix}/src -type f \( -name '*.so*' -o -name '*.sh' \) -exec chmod 755 {} +
find .%{_prefix}/lib*/python3* -name '*.so' -exec chmod 755 {} + -exec %{__strip} --strip-unneeded {} +
find .%{_bindir} .%{_libdir} -type f -perm -u+x -exec %{__strip} --strip-unneeded {} +
# A page that only includes another becomes a link to it.
for page in .%{_mandir}/man*/*; do
	target=$(sed -n '1s,^\.so man./,,p' "$page")
	if [ -n "$target" ]; then
		rm "$page"
		ln -s "$target.gz" "$page.gz"
	else
		gzip -9n "$page"
	fi
done

# udev looks the group up when it reads the rule, which may be as soon as that is unpacked.
%pre dkms
getent group ktau >/dev/null || groupadd --system ktau

# This runs after the old package of an upgrade has gone. DKMS exits with 77 for an excluded kernel.
%posttrans dkms
dkms remove ktau/%{version} --all >/dev/null 2>&1 || :
status=0
dkms add ktau/%{version} || status=1
for headers in /lib/modules/*/build; do
	[ -d "$headers" ] || continue
	dkms install ktau/%{version} -k "$(basename "$(dirname "$headers")")" || [ $? = 77 ] || status=1
done
exit $status

%preun dkms
dkms remove ktau/%{version} --all || :

%post -n libktau1 -p /sbin/ldconfig
%postun -n libktau1 -p /sbin/ldconfig

%files
%doc *.md Documentation
%{_bindir}/ktau*
%{_prefix}/lib/systemd/system/ktau@.service
%{_prefix}/lib/systemd/user/ktaud.service
%dir %{_datadir}/ktau
%{_datadir}/ktau/metrics/
%{_datadir}/ktau/prune-runs
%{_datadir}/bash-completion/completions/ktau*
%{_mandir}/man[17]/*

%files dkms
%license COPYING LICENSES
%{_prefix}/lib/sysusers.d/ktau.conf
%{_prefix}/lib/udev/rules.d/60-ktau.rules
%{_prefix}/src/ktau-%{version}/

%files -n libktau1
%license COPYING LICENSES
%{_libdir}/libktau*.so.*
%{_libdir}/libktau-io.so
%{_libdir}/libktau-openmp.so
%{_libdir}/libktau-python.so
%{_libdir}/ktau/
%exclude %{_libdir}/ktau/classic
%if %{with openmpi}
%exclude %{_libdir}/ktau/*-openmpi*
%endif
%if %{with mpich}
%exclude %{_libdir}/ktau/*-mpich*
%endif

%files devel
%{_includedir}/ktau*
%{_includedir}/linux/ktau.h
%{_libdir}/libktau*.a
%{_libdir}/libktau.so
%{_libdir}/libktau-gasp.so
%{_libdir}/libktau-mpi.so
%{_libdir}/cmake/ktau/
%{_libdir}/ktau/classic/
%{_libdir}/pkgconfig/ktau*.pc
%dir %{_datadir}/ktau
%{_datadir}/ktau/*.f90
%{_datadir}/ktau/*.upc
%{_mandir}/man3/*

%files -n python3-ktau
%{_prefix}/lib*/python3*/*-packages/ktau/

%if %{with openmpi}
%files openmpi
%{_libdir}/ktau/*-openmpi*
%endif

%if %{with mpich}
%files mpich
%{_libdir}/ktau/*-mpich*
%endif

%changelog
* %{ktau_date} KTAU maintainers <maintainers@ktau.example> - %{version}-1
- Built from KTAU's source tree.
