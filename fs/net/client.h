/* client.h: one connection, from one event to the next. For the loop's thread
 * alone. */
#pragma once

#include "fs/net/datagrams.h"
#include "fs/net/protocol.h"

enum {
    READ_BYTES = 64 << 10
};

struct client {
    struct job job;
    struct clients *clients;
    LIST_ENTRY(client) link;
    TAILQ_ENTRY(client) hoard_link;
    size_t hoard; /* bytes counted against the budget; 0 if not on the list */

    uint64_t heard;   /* clients->events when it last sent anything, or 0 */
    uint32_t dropped; /* datagrams */
    uint32_t events;  /* that epoll watches for */
    bool away, dismissed;

    struct conversation *conversation;
    enum need need;
    size_t sent; /* of conversation->out */
    bool deaf;   /* it hung up; what it had sent is still carried out */
};

struct clients {
    struct service *service;
    int epoll;
    struct pool syncer;

    LIST_HEAD(, client) all;
    size_t count;
    uint64_t events;
    int descriptor_limit;
    usec next_sweep;   /* on the monotonic clock; NEVER if none is due */
    usec closing_time; /* for all; NEVER until the daemon stops */

    TAILQ_HEAD(, client) hoarders; /* the longest stalled first */
    size_t hoarder_count;
    uint64_t hoarded;

    char input[READ_BYTES + MAX_DATAGRAM];
};

#define NEVER INT64_MAX

static inline bool client_is_udp(const struct client *client)
{
    return client->conversation->door->settings->address.transport ==
           TRANSPORT_UDP;
}

/* Follows an event on the client's socket. May free that client, no other. */
void client_ready(struct client *client);

/* It takes no more requests, and is freed at the next sweep: the loop may be
 * holding an event for it right now. */
void client_dismiss(struct client *client);

/* When it is to be freed if it is still there, or NEVER. */
usec client_deadline(const struct client *client);

/* Not while it is away. */
void client_free(struct client *client);
