/* SPDX-License-Identifier: GPL-2.0 */
/* The messages that read() takes out of a watch. */
#ifndef KTAU_STREAM_H
#define KTAU_STREAM_H

#include <linux/poll.h>

#include "cover.h"

/* Keep what a cover that has ended still has to say. Under the watch's mutex. */
void ktau_stream_keep(struct ktau_cover *cover);
void ktau_stream_close(struct ktau_watch *watch);
ssize_t ktau_stream_read(struct ktau_watch *watch, char __user *buf, size_t room);
__poll_t ktau_stream_poll(struct ktau_watch *watch, struct file *file, poll_table *wait);

#endif /* KTAU_STREAM_H */
