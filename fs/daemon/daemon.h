/* daemon.h: a server: the store, the mount and the listeners, started and
 * stopped as its holder says. */
#pragma once

#include "fs/daemon/options.h"

/* Serves until it is unmounted, signalled or replaced. Returns the exit status.
 */
int daemon_run(const struct options *options);
