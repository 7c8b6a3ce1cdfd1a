/* loop.h: a mount's life, from the first request to the last. */
#pragma once

#include "fs/mount/mount.h"

/* Readies what the store's `observe` and service.name_changed use. After a
 * failure too, the mount is to be destroyed. */
int mount_init(struct mount *mount, struct service *service, struct error *err);

/* Mounts the service's open store, with libfuse's `options`. */
int mount_attach(struct mount *mount, const char *options, struct error *err);

enum loop_event {
    LOOP_ANSWERING, /* once, when the mount begins to work */
    LOOP_SIGNALLED, /* `signal_fd` is readable */
    LOOP_UNMOUNTED,
};

/* Serves requests until one of those happens, or gives a negative errno. */
int mount_serve(struct mount *mount, int signal_fd);

/* Takes up the configuration that the service has in force. */
void mount_reconfigure(struct mount *mount);

/* Finishes the requests that have arrived, and unmounts. */
void mount_detach(struct mount *mount);

/* Comes after the store's other users have stopped, and before it closes. */
void mount_destroy(struct mount *mount);
