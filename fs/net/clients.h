/* clients.h: the connections of one event loop, for its thread alone. */
#pragma once

#include "fs/core/service.h"
#include "store/base/pool.h"

struct clients;
struct client;

/* Each client joins `epoll` with itself as the event's pointer. Their slow
 * work comes back to `mailbox`. NULL if there is no memory. */
struct clients *clients_new(struct service *service, int epoll,
                            struct mailbox *mailbox);

/* Takes the socket and `who`, which may be NULL to turn the client away.
 * `door` is the caller's name for the way that it came in. */
void clients_admit(struct clients *clients, int socket, unsigned door,
                   struct credentials *who, uint32_t allowed);

/* Follows an event on the client's socket. May free that client, no other. */
void client_ready(struct client *client);

/* Each applies to all who came in by `door`, from their next request on. */
void clients_allow(struct clients *clients, unsigned door, uint32_t allowed);
void clients_dismiss(struct clients *clients, unsigned door);

void clients_free(struct clients *clients); /* takes NULL */
