/* SPDX-License-Identifier: MIT */
/*
 * Tokens: what stands for an event in TAU's symbol file, in place of an address.
 *
 * TAU keeps 32 bits of it, and has the file's path compiled in. A token is a hash
 * of the event's name, so one file serves every boot and every node, and gives no
 * address away. It is never below 2^30; that of a function has bit 31 set.
 */
#ifndef KTAU_EVENTS_TOKEN_H
#define KTAU_EVENTS_TOKEN_H

#include "resolve_catalog.h"

#define KTAU_TOKEN_FUNCTION	(1U << 31)

/* 64-bit FNV-1a, folded. Symbol files in the field depend on it. */
static inline uint32_t ktau_token(const struct ktau_event_desc *event)
{
	const char *module = ktau_event_module(event);
	const char *end = module + strlen(module);
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (const char *at = event->text; at < end; at++)
		hash = (hash ^ (unsigned char)*at) * 0x100000001b3ULL;
	hash += event->copy * 0x9e3779b97f4a7c15ULL;
	hash ^= hash >> 32;
	/* UINT32_MAX ends a list of entries. */
	return *module ? KTAU_TOKEN_FUNCTION + (uint32_t)hash % INT32_MAX :
			 1U << 30 | ((uint32_t)hash & ((1U << 30) - 1));
}

#endif /* KTAU_EVENTS_TOKEN_H */
