/* server.h: every listener and its clients, on threads of their own. */
#pragma once

#include "fs/core/service.h"

struct server;

/* Listens as the configuration says. Stop *out after a failure too. */
int server_start(struct service *service, struct server **out,
                 struct error *err);

/* Follows a reloaded configuration. A failure leaves the old sockets
 * listening. */
int server_reconfigure(struct server *server, struct error *err);

void server_stop(struct server *server); /* takes NULL */
