// SPDX-License-Identifier: MIT
/* The tables of events. With KTAU_GASP_HEADER it also takes tags from a runtime's header. */
#include <stddef.h>

#include "wrap/gasp/events.h"

#define DESCRIPTION(name, berkeley, gnu, args, more)	{ #name, args, args more },
#define BERKELEY_TAG(name, berkeley, gnu, ...)		berkeley,
#define GNU_TAG(name, berkeley, gnu, ...)		gnu,

const struct gasp_event ktau_gasp_events[NR_EVENTS] = { GASP_EVENTS(DESCRIPTION) };

const struct gasp_numbering ktau_gasp_berkeley = {
	GASP_BERKELEY_VERSION, 100, 999, { GASP_EVENTS(BERKELEY_TAG) },
};

const struct gasp_numbering ktau_gasp_gnu = {
	GASP_GNU_VERSION, 1000, 1999, { GASP_EVENTS(GNU_TAG) },
};

#ifdef KTAU_GASP_HEADER

/* The runtime's macros hide these, for the events that it has. */
#define ABSENT_TAG(name, ...)	GASP_##name = 0,
enum { GASP_EVENTS(ABSENT_TAG) };

#include <stdarg.h>
#include <gasp.h>
#include <gasp_upc.h>

#define NATIVE_TAG(name, ...)	GASP_##name,

const struct gasp_numbering *const ktau_gasp_native = &(const struct gasp_numbering){
	GASP_UPC_VERSION, GASP_UPC_USEREVT_START, GASP_UPC_USEREVT_END,
	{ GASP_EVENTS(NATIVE_TAG) },
};

#else
const struct gasp_numbering *const ktau_gasp_native;
#endif
