// SPDX-License-Identifier: MIT
/* The KTAU_* variables, and the values that they share with the tool's options. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "settings.h"

#define BLANKS			" \t\r\n\f\v"
#define BOM			"\xef\xbb\xbf"

#define DEFAULT_DIR		"ktau.out"
#define DEFAULT_SLOWEST		10
#define DEFAULT_BUFFER		(1U << 20)
#define MIN_BUFFER		(16U << 10)

/* TAU's own limits, for KTAU_THROTTLE=1. */
#define THROTTLE_CALLS		100000
#define THROTTLE_NS		10000

/* A word or a unit, and what it stands for. Tables of these end with a NULL @text. */
struct word {
	const char *text;
	uint64_t value;
};

static const struct word switches[] = {
	{ "0", 0 }, { "off", 0 }, { "no", 0 }, { "false", 0 },
	{ "1", 1 }, { "on", 1 }, { "yes", 1 }, { "true", 1 },
	{}
};

static const struct word trace_modes[] = {
	{ "regions", REC_TRACE_REGIONS }, { "kernel", REC_TRACE_KERNEL },
	{}
};

/* Both the micro sign and the Greek letter are typed for microseconds. */
static const struct word time_units[] = {
	{ "ns", 1 }, { "us", 1000 }, { "\xc2\xb5s", 1000 }, { "\xce\xbcs", 1000 },
	{ "ms", 1000000 }, { "s", 1000000000 }, { "sec", 1000000000 },
	{ "m", 60000000000 }, { "min", 60000000000 }, { "h", 3600000000000 },
	{}
};

static const struct word size_units[] = {
	{ "", 1 }, { "b", 1 },
	{ "k", 1 << 10 }, { "kb", 1 << 10 }, { "kib", 1 << 10 },
	{ "m", 1 << 20 }, { "mb", 1 << 20 }, { "mib", 1 << 20 },
	{ "g", 1 << 30 }, { "gb", 1 << 30 }, { "gib", 1 << 30 },
	{}
};

static const struct word signals[] = {
	{ "usr1", SIGUSR1 }, { "usr2", SIGUSR2 }, { "hup", SIGHUP }, { "quit", SIGQUIT },
	{ "urg", SIGURG }, { "winch", SIGWINCH }, { "pwr", SIGPWR }, { "xcpu", SIGXCPU },
	{}
};

static const struct word no_unit[] = { { "", 1 }, {} };

const char *ktau_trim(const char *text, size_t *length)
{
	if (!strncmp(text, BOM, strlen(BOM)))
		text += strlen(BOM);
	text += strspn(text, BLANKS);
	*length = strlen(text);
	while (*length && strchr(BLANKS, text[*length - 1]))
		--*length;
	return text;
}

const char *ktau_getenv(const char *name)
{
	const char *value = secure_getenv(name);
	size_t length = 0;

	if (value)
		ktau_trim(value, &length);
	return length ? value : NULL;
}

/* strncasecmp() will not do, because in some locales "I" is not the upper case of "i". */
static bool same_letters(const char *text, const char *lower, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (lower[i] != (text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 0x20 : text[i]))
			return false;
	}
	return !lower[length];
}

static bool find_word(const struct word *table, const char *text, uint64_t *value)
{
	size_t length;

	text = ktau_trim(text, &length);
	for (; table->text; table++) {
		if (same_letters(text, table->text, length)) {
			*value = table->value;
			return true;
		}
	}
	return false;
}

/* A decimal number and one of @units, as a whole number below 2^63. */
static bool parse_quantity(const char *text, const struct word *units, uint64_t *value)
{
	unsigned __int128 number = 0, divisor = 1;
	unsigned int digits = 0;
	bool fraction = false;
	uint64_t unit;
	size_t length;

	for (text = ktau_trim(text, &length); ; text++) {
		if (*text == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (*text < '0' || *text > '9')
			break;
		if (++digits > 24)
			return false;
		number = number * 10 + (*text - '0');
		divisor *= fraction ? 10 : 1;
	}
	if (!digits || !find_word(units, text, &unit))
		return false;

	number *= unit;
	if ((unit == 1 && number % divisor) || number / divisor > INT64_MAX)
		return false;
	*value = number / divisor;
	return true;
}

int ktau_parse_duration(const char *what, const char *text, uint64_t *ns)
{
	uint64_t value;

	if (!parse_quantity(text, time_units, &value) || !value)
		return ktau_fail(-EINVAL,
				 "%s: '%.100s' is not a time; give a number above 0 and a unit (ns, us, ms, s, min or h), such as 2ms",
				 what, text);
	*ns = value;
	return 0;
}

int ktau_parse_size(const char *what, const char *text, uint64_t *bytes)
{
	if (!parse_quantity(text, size_units, bytes))
		return ktau_fail(-EINVAL,
				 "%s: '%.100s' is not a size; give bytes, or a number with K, M or G, such as 4M",
				 what, text);
	return 0;
}

int ktau_parse_switch(const char *what, const char *text, bool *on)
{
	uint64_t value;

	if (!find_word(switches, text, &value))
		return ktau_fail(-EINVAL, "%s: '%.100s' is neither 0 nor 1", what, text);
	*on = value;
	return 0;
}

static bool may_choose_signal(uint64_t number)
{
	for (const struct word *signal = signals; signal->text; signal++) {
		if (signal->value == number)
			return true;
	}
	return number >= (uint64_t)SIGRTMIN && number <= (uint64_t)SIGRTMAX;
}

int ktau_parse_signal(const char *what, const char *text, int *number)
{
	size_t length;
	const char *name = ktau_trim(text, &length);
	uint64_t value;

	if (length > 3 && same_letters(name, "sig", 3))
		name += 3;
	if (!find_word(signals, name, &value) &&
	    !(parse_quantity(text, no_unit, &value) && may_choose_signal(value)))
		return ktau_fail(-EINVAL,
				 "%s: '%.100s' cannot serve; give USR1, USR2, HUP, QUIT, URG, WINCH, PWR, XCPU, or a number from %d to %d",
				 what, text, SIGRTMIN, SIGRTMAX);
	*number = value;
	return 0;
}

int ktau_parse_trace(const char *what, const char *text, enum rec_trace_mode *mode)
{
	uint64_t value;

	if (!find_word(switches, text, &value) && !find_word(trace_modes, text, &value))
		return ktau_fail(-EINVAL,
				 "%s: '%.100s' is not a kind of trace; give 0 for none, 1 for regions, or kernel",
				 what, text);
	*mode = value;
	return 0;
}

int ktau_parse_slowest(const char *what, const char *text, uint32_t *count)
{
	uint64_t value;

	if (!parse_quantity(text, no_unit, &value) || value > KTAU_SLOWEST_MAX)
		return ktau_fail(-EINVAL, "%s: '%.100s' is not a number from 0 to %d",
				 what, text, KTAU_SLOWEST_MAX);
	*count = value;
	return 0;
}

int ktau_parse_throttle(const char *what, const char *text, uint64_t *calls, uint64_t *ns)
{
	uint64_t number;
	char *end;

	text += strspn(text, " \t");
	number = strtoull(text, &end, 10);
	end += strspn(end, " \t\r\n");
	if (*text >= '0' && *text <= '9' && *end == ',') {
		if (ktau_parse_duration(what, end + 1, ns))
			return -EINVAL;
		*calls = number;
		return 0;
	}
	if (end == text || *end || number > 1)
		return ktau_fail(-EINVAL,
				 "%s=%.100s is not understood; use 0, 1, or calls and their mean time, as in 100000,10us",
				 what, text);
	*calls = number * THROTTLE_CALLS;
	*ns = number * THROTTLE_NS;
	return 0;
}

static int parse_buffer(const char *what, const char *text, uint32_t *bytes)
{
	uint64_t value = 0;
	int err = ktau_parse_size(what, text, &value);

	if (err)
		return err;
	if (value < MIN_BUFFER || value > KTAU_MAX_RING_BYTES)
		return ktau_fail(-EINVAL, "%s: '%.100s' is not a size from %uK to %uM", what, text,
				 MIN_BUFFER >> 10, KTAU_MAX_RING_BYTES >> 20);
	*bytes = 1U << (64 - __builtin_clzll(value - 1));
	return 0;
}

static int parse_watch(const char *what, const char *text, uint64_t *watch)
{
	if (!parse_quantity(text, no_unit, watch))
		return ktau_fail(-EINVAL, "%s: '%.100s' is not from KTAU; unset it", what, text);
	return 0;
}

/* Gives 0, also for a variable that is not set, or -EINVAL. */
#define read_variable(name, parse, result) \
	(ktau_getenv(name) ? parse(name, ktau_getenv(name), result) : 0)

int ktau_settings_read(struct ktau_settings *settings)
{
	int bad = 0;

	*settings = (struct ktau_settings){
		.events = ktau_getenv("KTAU_EVENT"),
		.dir = ktau_getenv("KTAU_DIR") ?: DEFAULT_DIR,
		.run = ktau_getenv("KTAU_RUN"),
		.collector = ktau_getenv("KTAU_COLLECTOR"),
		.slowest = DEFAULT_SLOWEST,
		.buffer_bytes = DEFAULT_BUFFER,
	};
	bad |= read_variable("KTAU_WATCH", parse_watch, &settings->watch);
	bad |= read_variable("KTAU_COLLECTOR_KEY", parse_watch, &settings->collector_key);
	bad |= read_variable("KTAU_SLOWEST", ktau_parse_slowest, &settings->slowest);
	bad |= read_variable("KTAU_BUFFER", parse_buffer, &settings->buffer_bytes);
	bad |= read_variable("KTAU_SLOWER_THAN", ktau_parse_duration, &settings->slower_than_ns);
	bad |= read_variable("KTAU_FLUSH_SIGNAL", ktau_parse_signal, &settings->flush_signal);
	settings->ring_bytes = settings->buffer_bytes;

	/* A misspelt KTAU_TRACE still asks for a recording, and so gets its message shown. */
	if (read_variable("KTAU_TRACE", ktau_parse_trace, &settings->trace)) {
		settings->record = true;
		bad = -EINVAL;
	}
	if (settings->slower_than_ns)
		settings->trace = REC_TRACE_KERNEL;
	if (settings->events || settings->trace || settings->collector || ktau_getenv("KTAU_WATCH"))
		settings->record = true;
	return bad | read_variable("KTAU_RECORD", ktau_parse_switch, &settings->record);
}
