/* SPDX-License-Identifier: GPL-2.0 */
/* GASP as a runtime sees it. */
#ifndef GASP_H
#define GASP_H

typedef enum { GASP_MODEL_UPC } gasp_model_t;
typedef enum { GASP_START, GASP_END, GASP_ATOMIC } gasp_evttype_t;
typedef struct _gasp_context_S *gasp_context_t;

gasp_context_t gasp_init(gasp_model_t model, int *argc, char ***argv);
void gasp_event_notify(gasp_context_t context, unsigned int tag, gasp_evttype_t type,
		       const char *file, int line, int column, ...);
int gasp_control(gasp_context_t context, int on);
unsigned int gasp_create_event(gasp_context_t context, const char *name, const char *format);

#endif
