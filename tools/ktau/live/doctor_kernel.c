// SPDX-License-Identifier: MIT
/* Whether this kernel can have the module, and why it does not. */
#include <linux/ktau.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "live.h"

#define SYSLOG_READ_ALL		3
#define SYSLOG_SIZE_BUFFER	10

#define SIGN_FIX	"sign ktau.ko and enrol the key; DKMS signs what it builds. See Secure Boot in administration.md"
#define ENROL_FIX	"enrol that key (DKMS's: sudo mokutil --import /var/lib/dkms/mok.pub), and reboot"

static const char *const needed_options[] = {
	"MODULES", "NET", "KALLSYMS", "KPROBES", "KRETPROBES", "TRACEPOINTS", "FTRACE_SYSCALLS",
	"DYNAMIC_FTRACE", "GLOB",
};

static const char *release(void)
{
	static struct utsname names;

	uname(&names);
	return names.release;
}

/* Returns the kernel's configuration, or NULL if it is not installed. */
static char *read_config(void)
{
	g_autofree char *boot = g_strconcat("/boot/config-", release(), NULL);
	g_autofree char *build = g_strconcat("/lib/modules/", release(), "/build/.config", NULL);
	char *text = NULL;

	if (g_file_get_contents(boot, &text, NULL, NULL) ||
	    g_file_get_contents(build, &text, NULL, NULL))
		return text;
	if (!access("/proc/config.gz", R_OK))
		g_spawn_command_line_sync("gzip -dc /proc/config.gz", &text, NULL, NULL, NULL);
	if (text && !*text)
		g_clear_pointer(&text, g_free);
	return text;
}

static bool has_option(const char *config, const char *name)
{
	g_autofree char *line = g_strconcat("\nCONFIG_", name, "=y", NULL);

	return strstr(config, line) || g_str_has_prefix(config, line + 1);
}

void doctor_check_options(void)
{
	g_autoptr(GString) missing = g_string_new(NULL);
	g_autofree char *config = read_config();

	if (!config) {
		doctor_print(DOCTOR_OK, "kernel", NULL,
			     "%s; its configuration is not here to check", release());
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(needed_options); i++) {
		if (!has_option(config, needed_options[i]))
			g_string_append_printf(missing, " CONFIG_%s", needed_options[i]);
	}

	if (missing->len)
		doctor_print(DOCTOR_FAIL, "kernel",
			     "boot a kernel that has them, such as your distribution's standard one",
			     "%s is missing kernel options:%s", release(), missing->str);
	else if (has_option(config, "PREEMPT_RT"))
		doctor_print(DOCTOR_FAIL, "kernel", "boot a kernel without it",
			     "%s has CONFIG_PREEMPT_RT, on which the module refuses to load",
			     release());
	else
		doctor_print(DOCTOR_OK, "kernel", NULL, "%s has the options that KTAU needs",
			     release());
}

/* The last line of the kernel's log that has @text, or NULL. Only root may be able to read it. */
static char *last_logged(const char *text)
{
	int size = klogctl(SYSLOG_SIZE_BUFFER, NULL, 0);
	char *log = g_malloc0(MAX(size, 0) + 1), *line = NULL;

	if (size > 0 && klogctl(SYSLOG_READ_ALL, log, size) > 0)
		line = g_strrstr(log, text);
	if (line)
		line = g_strndup(line, strcspn(line, "\n"));
	g_free(log);
	return line;
}

/* Who signed the installed ktau.ko: "" if nobody did, and NULL if none is installed. */
static char *installed_signer(void)
{
	g_autofree char *signer = NULL, *errors = NULL;
	int status;

	if (!g_spawn_command_line_sync("/sbin/modinfo -F signer ktau", &signer, &errors, &status,
				       NULL) || status)
		return NULL;
	return g_strstrip(g_steal_pointer(&signer));
}

/* Why the kernel loads only modules with a signature that it trusts, or NULL if it loads any. */
static const char *signature_rule(void)
{
	g_autofree char *enforced = doctor_read("/sys/module/module/parameters/sig_enforce");
	g_autofree char *lockdown = doctor_read("/sys/kernel/security/lockdown");

	if (*lockdown && !strstr(lockdown, "[none]"))
		return "lockdown, as under Secure Boot,";
	return strcmp(enforced, "Y") ? NULL : "module.sig_enforce";
}

/* Whether the kernel trusts a key shows only when a module is loaded, and then only in its log. */
static void check_signature(const char *signer)
{
	const char *rule = signature_rule();
	g_autofree char *rejection = NULL;

	if (!rule)
		return;
	/* These are the messages of kernel/module/signing.c and security/lockdown/lockdown.c. */
	rejection = last_logged("Loading of ") ?: last_logged("unsigned module loading is restricted");

	if (!signer)
		doctor_print(rejection ? DOCTOR_FAIL : DOCTOR_WARN, "signature", SIGN_FIX,
			     "%s allows only signed modules", rule);
	else if (!*signer)
		doctor_print(DOCTOR_FAIL, "signature", SIGN_FIX,
			     "%s allows only signed modules, and ktau.ko is not signed", rule);
	else if (rejection)
		doctor_print(DOCTOR_FAIL, "signature", ENROL_FIX,
			     "%s allows only trusted keys, and ktau.ko is signed by \"%s\"", rule,
			     signer);
	else
		doctor_print(DOCTOR_WARN, "signature", "if modprobe is refused, " ENROL_FIX,
			     "%s allows only trusted keys; ktau.ko is signed by \"%s\"", rule,
			     signer);
	if (rejection)
		doctor_print(DOCTOR_FAIL, "signature", NULL, "the kernel's log says: %s",
			     rejection);
}

bool doctor_check_module(void)
{
	g_autofree char *disabled = doctor_read("/proc/sys/kernel/modules_disabled");
	g_autofree char *message = NULL, *signer = NULL;

	if (!access("/sys/module/ktau", F_OK) ||
	    (access("/sys/module", F_OK) && !access(KTAU_DEVICE, F_OK))) {
		doctor_print(DOCTOR_OK, "module", NULL, "ktau.ko is loaded");
		return true;
	}

	signer = installed_signer();
	if (!strcmp(disabled, "1"))
		doctor_print(DOCTOR_FAIL, "module",
			     "name ktau in a file of /etc/modules-load.d, and reboot",
			     "ktau.ko is not loaded, and kernel.modules_disabled forbids loading it");
	else if (signer)
		doctor_print(DOCTOR_FAIL, "module", "sudo modprobe ktau", "ktau.ko is not loaded");
	else
		doctor_print(DOCTOR_FAIL, "module",
			     "install it for this kernel (the package ktau-dkms does), then: sudo modprobe ktau",
			     "ktau.ko is not loaded, and not installed for %s", release());

	message = last_logged("] ktau: ");
	/* A line about tainting the kernel only shows that the module was loaded once. */
	if (message && !strstr(message, "taint"))
		doctor_print(DOCTOR_WARN, "module", NULL, "its last line in the kernel's log: %s",
			     message + strlen("] "));
	check_signature(signer);
	return false;
}
