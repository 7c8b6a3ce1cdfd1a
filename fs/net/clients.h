/* clients.h: the connections of one event loop, for its thread alone. */
#pragma once

#include "fs/net/protocol.h"
#include "store/base/pool.h"

struct clients;
struct client;

/* Each client joins `epoll` with itself as the event's pointer. Their slow
 * work comes back to `mailbox`. NULL if there is no memory. */
struct clients *clients_new(struct service *service, int epoll,
                            struct mailbox *mailbox);

/* Takes the socket. */
void clients_admit(struct clients *clients, int socket, struct door *door);

/* Follows an event on the client's socket. May free that client, no other. */
void client_ready(struct client *client);

/* Ends all who came in by `door`, before their next request. */
void clients_dismiss(struct clients *clients, const struct door *door);

void clients_free(struct clients *clients); /* takes NULL */
