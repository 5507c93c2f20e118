/* SPDX-License-Identifier: MIT */
/* GASP 1.5, as each UPC runtime declares it in its gasp.h. */
#ifndef KTAU_GASP_ENTRY_POINTS_H
#define KTAU_GASP_ENTRY_POINTS_H

#include <stdarg.h>

enum gasp_model {
	GASP_MODEL_UPC,
};

enum gasp_type {
	GASP_START,
	GASP_END,
	GASP_ATOMIC,
};

struct gasp_context;

#pragma GCC visibility push(default)

struct gasp_context *gasp_init(enum gasp_model model, int *argc, char ***argv);
void gasp_event_notify(struct gasp_context *context, unsigned int tag, enum gasp_type type,
		       const char *file, int line, int column, ...);
void gasp_event_notifyVA(struct gasp_context *context, unsigned int tag, enum gasp_type type,
			 const char *file, int line, int column, va_list args);
int gasp_control(struct gasp_context *context, int on);
unsigned int gasp_create_event(struct gasp_context *context, const char *name, const char *format);

/* The upcalls that the tool uses, from gasp_upcalls.upc. A program may lack them. */
void gaspu_init(int *thread, int *threads);
void gaspu_barrier(void);
void gaspu_dump_shared(void *pointer, char *text, int size);
void gaspu_getenv(const char *key, const char **value);
void gaspu_flags_to_string(int flags, char *text, int size);
void gaspu_collop_to_string(int op, char *text, int size);
void gaspu_version(int *version);

#pragma weak gaspu_init
#pragma weak gaspu_barrier
#pragma weak gaspu_dump_shared
#pragma weak gaspu_getenv
#pragma weak gaspu_flags_to_string
#pragma weak gaspu_collop_to_string
#pragma weak gaspu_version

#pragma GCC visibility pop

#endif /* KTAU_GASP_ENTRY_POINTS_H */
