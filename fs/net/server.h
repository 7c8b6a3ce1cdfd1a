/* server.h: the rrdcached protocol, on threads of its own. */
#pragma once

#include "fs/core/service.h"

struct rrdcached;

/* Listens as the configuration says. *out is NULL if it names no socket. */
int rrdcached_start(struct service *service, struct rrdcached **out,
                    struct error *err);

/* Follows a reloaded configuration; *server may be, or become, NULL. A failure
 * leaves the old sockets listening. */
int rrdcached_reconfigure(struct service *service, struct rrdcached **server,
                          struct error *err);

void rrdcached_stop(struct rrdcached *server); /* takes NULL */
