// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <string.h>

#include <glib.h>

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

#include "format/functions.h"
#include "names.h"

#define matches(text, patterns)	matches_any(text, patterns, G_N_ELEMENTS(patterns))

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if ((patterns[i][0] == '*' || patterns[i][0] == text[0]) &&
		    !fnmatch(patterns[i], text, 0))
			return true;
	}
	return false;
}

char *plain_symbol(const char *symbol)
{
	static const char *const suffixes[] = {
		".cold", ".cold.*", ".constprop.*", ".isra.*", ".llvm.*", ".localalias*",
		".lto_priv.*", ".part.*", ".__uniq.*", ".abi0",
	};
	const char *version = strchr(symbol, '@');
	char *plain = g_strndup(symbol, version && version > symbol ? (size_t)(version - symbol) :
								      strlen(symbol));

	for (char *dot = plain; *plain && (dot = strchr(dot + 1, '.')); ) {
		if (matches(dot, suffixes)) {
			*dot = '\0';
			break;
		}
	}
	return plain;
}

static char *demangle_fortran(const char *symbol)
{
	const char *module = symbol + strlen(FN_FORTRAN_PREFIX);
	const char *infix = strstr(module, FN_FORTRAN_INFIX);

	return infix ? g_strdup_printf("%.*s::%s", (int)(infix - module), module,
				       infix + strlen(FN_FORTRAN_INFIX)) : NULL;
}

/*
 * A line tells overloads apart, so the parameters are left out. The body of an OpenMP construct
 * keeps its suffix.
 */
static char *demangle_cxx_or_rust(const char *symbol)
{
#ifdef HAVE_LIBIBERTY
	const char *outlined = strstr(symbol, "._omp_fn.") ?: strchr(symbol, '\0');
	g_autofree char *base = g_strndup(symbol, outlined - symbol);
	g_autofree char *name = cplus_demangle(base, DMGL_AUTO | DMGL_ANSI);

	return name ? g_strconcat(name, outlined, NULL) : NULL;
#else
	return NULL;
#endif
}

char *demangled_symbol(const char *symbol)
{
	if (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"))
		return demangle_cxx_or_rust(symbol);
	return g_str_has_prefix(symbol, FN_FORTRAN_PREFIX) ? demangle_fortran(symbol) : NULL;
}

bool is_library_module(const char *module)
{
	/* Each is followed by ".so" or by "-VERSION", as in libc-2.28.so. */
	static const char *const stems[] = {
		"ld", "ld-linux*", "ld-musl*", "libc", "libc.musl*", "libpthread", "libm", "libmvec",
		"libdl", "librt", "libresolv", "libanl", "libnss_*", "libgcc_s", "libatomic",
		"libstdc++", "libc++", "libc++abi", "libunwind", "libstd", "libgo",
		"libgfortran", "libquadmath", "libflang*", "libifcore*",
		"libgomp", "libomp", "libiomp5", "libasan", "libtsan",
		"libmpi", "libmpi_*", "libmpich*", "libmpicxx", "libmpifort*", "libopen-pal",
		"libopen-rte", "libmca_*", "mca_*", "libpmi*", "libevent_core", "libfabric",
		"libuc[cmpst]", "libuct_*", "libpsm*", "libktau*",
	};
	const char *end = strstr(module, ".so");
	g_autofree char *stem = end ? g_strndup(module, end - module) : NULL;
	char *version;

	/* A program starts as a child of ktau run. */
	if (!stem)
		return !strcmp(module, "[vdso]") || !strcmp(module, "ktau");
	if (matches(stem, stems))
		return true;
	/* Python's packages and Rust put a hash there. */
	version = strchr(stem, '-');
	while (version && strspn(version + 1, "0123456789abcdef.-") != strlen(version + 1))
		version = strchr(version + 1, '-');
	if (!version)
		return false;
	*version = '\0';
	return matches(stem, stems);
}

bool is_library_file(const char *path)
{
	static const char *const patterns[] = {
		"/usr/include/*", "*/include/c++/*", "*/lib/gcc/*/include/*", "*/lib*/clang/*/include/*",
		"*/sysroot/usr/include/*", "/usr/*-linux-gnu/include/*", "/rustc/*", "/rust/deps/*",
		"/usr/src/rustc-*", "*/rustlib/src/rust/library/*", "*/libstdc++-v3/*",
		"*/libgfortran/*", "*/libgomp/*", "*/sysdeps/unix/*", "*/nptl/*",
	};

	return matches(path, patterns);
}

static bool is_rust_symbol(const char *symbol)
{
	return symbol && (g_str_has_prefix(symbol, "_R") || !fnmatch("_ZN*17h????????????????E", symbol, 0));
}

bool is_library_function(const char *function, const char *symbol)
{
	static const char *const cxx[] = { "std::*", "__gnu_cxx::*", "__cxxabiv1::*", "_start" };
	static const char *const rust[] = { "core::*", "alloc::*", "<core::*", "<alloc::*", "<std::*" };

	return matches(function, cxx) || (is_rust_symbol(symbol) && matches(function, rust));
}

bool is_go_library_function(const char *function)
{
	static const char *const packages[] = {
		"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto",
		"database", "debug", "embed", "encoding", "errors", "expvar", "flag", "fmt", "go",
		"hash", "html", "image", "index", "internal", "io", "iter", "log", "maps", "math",
		"mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort",
		"strconv", "strings", "sync", "syscall", "testing", "text", "time", "unicode", "unique",
		"vendor", "weak",
	};
	size_t length = strcspn(function, "./");
	g_autofree char *first = g_strndup(function, length);
	size_t path_length = strcspn(function, "[(");

	/* A path such as go.uber.org/zap starts with a host. */
	if (function[length] == '.' && memchr(function, '/', path_length))
		return false;
	return function[length] && matches(first, packages);
}

bool is_reserved_symbol(const char *symbol)
{
	static const char *const patterns[] = {
		"__*", "_IO_*", "_dl_*", "pthread_*", "start_thread", "clone3", "new_do_write",
		"execute_native_thread_routine", "_gfortran*", "GOMP_*", "gomp_*", "PMPI_*", "MPID*",
		"MPIR_*", "ompi_*", "opal_*",
	};

	return matches(symbol, patterns) && !strstr(symbol, FN_FORTRAN_INFIX);
}
