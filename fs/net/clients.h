/* clients.h: the connections of one event loop, for its thread alone. */
#pragma once

#include "fs/net/protocol.h"

struct clients;

/* Each client joins `epoll` with itself as the event's pointer, and comes back
 * from slow work by `mailbox`. NULL without memory. */
struct clients *clients_new(struct service *service, int epoll,
                            struct mailbox *mailbox);

/* Takes the socket. */
void clients_admit(struct clients *clients, int socket, struct door *door);

/* Ends all who came in by `door`, before their next request. */
void clients_dismiss(struct clients *clients, const struct door *door);

/* Lets each have an answer to what it has sent so far, and then ends it. */
void clients_wind_up(struct clients *clients);

/* Frees those whose time has come, so the loop must hold no events. Returns the
 * milliseconds until it is due again, or -1. */
int clients_sweep(struct clients *clients);

bool clients_are_gone(const struct clients *clients);

void clients_free(struct clients *clients); /* once they are; takes NULL */
