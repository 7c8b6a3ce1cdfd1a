/* datagrams.h: a UDP socket, read as if it were one client's lines. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
    MAX_DATAGRAM = 64 << 10
};

/* Reads datagrams while `room` has space for the largest, and ends each with a
 * newline. Returns the bytes, which may be none. Losses go into the log under
 * `name`; *dropped is the kernel's count of them so far. */
size_t datagrams_receive(int socket, const char *name, uint32_t *dropped,
                         char *out, size_t room);
