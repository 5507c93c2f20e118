// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded, this makes a race of Linux's happen each time: recvmsg() on a SOCK_SEQPACKET socket
 * finds no message, the peer sends one and closes, and the call then reports the end of the file.
 */
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	static bool early;

	early = !early;
	if (!early)
		return syscall(SYS_recvmsg, fd, message, flags);
	message->msg_controllen = 0;
	return 0;
}
