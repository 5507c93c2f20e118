/* SPDX-License-Identifier: MIT */
/* The events of UPC runtimes, and their tags. */
#ifndef KTAU_GASP_EVENTS_H
#define KTAU_GASP_EVENTS_H

#include <stdbool.h>

/*
 * Each row has the name, the tag in Berkeley UPC, that in GNU and Clang UPC (0 for
 * none), the arguments, and those that an END appends. An argument is a letter:
 *
 *	i int		z size_t	p pointer	s string
 *	c fill byte	f flags		o operation	r type of a reduction
 *	P address of a pointer-to-shared or of a lock	h handle
 *	Z a size_t that is a factor of the event's size in bytes, as is the size of r
 */
#define GASP_EVENTS(each)						\
	each(C_FUNC,			1023,	1,	"s",		"")	\
	each(C_MALLOC,			1020,	2,	"Z",		"p")	\
	each(C_REALLOC,			1021,	3,	"pZ",		"p")	\
	each(C_FREE,			1022,	4,	"p",		"")	\
	each(UPC_COLLECTIVE_EXIT,	1210,	5,	"i",		"")	\
	each(UPC_NONCOLLECTIVE_EXIT,	1211,	6,	"i",		"")	\
	each(UPC_NOTIFY,		1100,	7,	"ii",		"")	\
	each(UPC_WAIT,			1101,	8,	"ii",		"")	\
	each(UPC_BARRIER,		0,	9,	"ii",		"")	\
	each(UPC_FENCE,			0,	10,	"",		"")	\
	each(UPC_FORALL,		0,	11,	"",		"")	\
	each(UPC_GLOBAL_ALLOC,		1001,	12,	"ZZ",		"P")	\
	each(UPC_ALL_ALLOC,		1002,	13,	"ZZ",		"P")	\
	each(UPC_ALLOC,			1000,	14,	"Z",		"P")	\
	each(UPC_FREE,			1003,	15,	"P",		"")	\
	each(UPC_GLOBAL_LOCK_ALLOC,	1010,	16,	"",		"P")	\
	each(UPC_ALL_LOCK_ALLOC,	1011,	17,	"",		"P")	\
	each(UPC_LOCK_FREE,		1012,	18,	"P",		"")	\
	each(UPC_LOCK,			1014,	19,	"P",		"")	\
	each(UPC_LOCK_ATTEMPT,		1013,	20,	"P",		"i")	\
	each(UPC_UNLOCK,		1015,	21,	"P",		"")	\
	each(UPC_MEMCPY,		1032,	22,	"PPZ",		"")	\
	each(UPC_MEMGET,		1030,	23,	"pPZ",		"")	\
	each(UPC_MEMPUT,		1031,	24,	"PpZ",		"")	\
	each(UPC_MEMSET,		1033,	25,	"PcZ",		"")	\
	each(UPC_GET,			1111,	26,	"ipPZ",		"")	\
	each(UPC_PUT,			1110,	27,	"iPpZ",		"")	\
	each(UPC_NB_GET_INIT,		1120,	28,	"ipPZ",		"h")	\
	each(UPC_NB_GET_DATA,		0,	29,	"h",		"")	\
	each(UPC_NB_PUT_INIT,		1121,	30,	"iPpZ",		"h")	\
	each(UPC_NB_PUT_DATA,		0,	31,	"h",		"")	\
	each(UPC_NB_SYNC,		1122,	32,	"h",		"")	\
	each(UPC_CACHE_MISS,		0,	33,	"Zz",		"")	\
	each(UPC_CACHE_HIT,		0,	34,	"Z",		"")	\
	each(UPC_CACHE_INVALIDATE,	0,	35,	"z",		"")	\
	each(UPC_ALL_BROADCAST,		1300,	36,	"PPZf",		"")	\
	each(UPC_ALL_SCATTER,		1310,	37,	"PPZf",		"")	\
	each(UPC_ALL_GATHER,		1320,	38,	"PPZf",		"")	\
	each(UPC_ALL_GATHER_ALL,	1330,	39,	"PPZf",		"")	\
	each(UPC_ALL_EXCHANGE,		1340,	40,	"PPZf",		"")	\
	each(UPC_ALL_PERMUTE,		1350,	41,	"PPPZf",	"")	\
	each(UPC_ALL_REDUCE,		1400,	42,	"PPoZzpfr",	"")	\
	each(UPC_ALL_PREFIX_REDUCE,	1410,	43,	"PPoZzpfr",	"")	\
	each(BUPC_NB_TRYSYNC,		1130,	0,	"h",		"i")	\
	each(BUPC_NB_MEMGET_INIT,	1131,	0,	"pPZ",		"h")	\
	each(BUPC_NB_MEMPUT_INIT,	1132,	0,	"PpZ",		"h")	\
	each(BUPC_NB_MEMCPY_INIT,	1133,	0,	"PPZ",		"h")	\
	each(BUPC_STATIC_SHARED,	1140,	0,	"ZZPpzss",	"")

#define GASP_MAX_ARGS		8

#define GASP_GNU_VERSION	40302
/* Berkeley's BUPC_STATIC_SHARED had four arguments before this version. */
#define GASP_BERKELEY_VERSION	0x020311
#define GASP_BERKELEY_FIRST	0x020000

#define GASP_EVENT_ID(name, ...)	EVENT_##name,
enum gasp_event_id {
	GASP_EVENTS(GASP_EVENT_ID)
	NR_EVENTS,
};

struct gasp_event {
	const char *name;
	const char *args;
	const char *end_args;	/* all of them */
};

struct gasp_numbering {
	int version;			/* GASP_UPC_VERSION */
	unsigned int first_user;
	unsigned int last_user;
	unsigned int tags[NR_EVENTS];	/* or 0 */
};

extern const struct gasp_event ktau_gasp_events[NR_EVENTS];
extern const struct gasp_numbering ktau_gasp_berkeley, ktau_gasp_gnu;

/* From the gasp_upc.h that the library was built against, if any. */
extern const struct gasp_numbering *const ktau_gasp_native;

#endif /* KTAU_GASP_EVENTS_H */
