/* SPDX-License-Identifier: GPL-2.0 */
/* KTAU_MSG_THREAD: a thread's counters at one instant. */
#ifndef KTAU_SNAPSHOT_H
#define KTAU_SNAPSHOT_H

#include "cover.h"

/* What a message is written from: a finished account, and whose it is. */
struct ktau_view {
	const struct ktau_cover *cover;
	const struct ktau_account *account;
	struct ktau_identity identity;
};

u32 ktau_snapshot_max_bytes(const struct ktau_layout *layout);
void ktau_snapshot_view(struct ktau_view *view, struct ktau_cover *cover,
			struct ktau_account *spare);
u32 ktau_snapshot_write(const struct ktau_view *view, struct pid_namespace *ns, void *buf);
int ktau_snapshot_read(struct ktau_watch *watch, struct ktau_snapshot *req);

#endif /* KTAU_SNAPSHOT_H */
