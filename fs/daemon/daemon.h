/* daemon.h: the store, the mount and the servers, started and stopped. */
#pragma once

#include "fs/daemon/options.h"

/* Serves until unmounted or signalled. Calls ready(context) once the mount
 * answers. Must be called before the process has any other thread. */
int daemon_run(struct options *options, void (*ready)(void *context),
               void *context, struct error *err);
