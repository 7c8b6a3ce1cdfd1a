/* relay.h: the holder tells the kernel of lost names, on the server's behalf.
 *
 * That takes a lock which a waiting request may hold, and no signal ends the
 * wait. A server that was killed in it could never finish dying, so it would
 * keep the store from the successor that is to answer that request. */
#pragma once

#include <sys/uio.h>

/* In the holder: has a thread write what comes over `socket` to `device`, until
 * the server has gone. Takes over `socket`. */
void relay_start(int socket, int device);

/* In the server: returns a socket for relay_send(), or -1. */
int relay_open(void);

/* Returns once the kernel has been told, or the socket is shut for reading. */
ssize_t relay_send(int socket, struct iovec *parts, int count);
