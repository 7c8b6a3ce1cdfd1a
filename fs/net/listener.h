/* listener.h: the sockets that clients connect to. They do not block. */
#pragma once

#include "config/settings/config.h"

struct listener {
    int fd;
    char *address; /* as configured */
    char *path;    /* a unix socket's file; NULL for TCP */
    dev_t device;  /* of that file */
    ino_t inode;
};

/* Clears a dead daemon's socket. Refuses a live one, any other kind of file,
 * and a path that leads into the mount. */
int listener_open_unix(const struct rrdcached_config *config,
                       const char *mount_path, struct listener **out,
                       struct error *err);

/* Gives an open unix socket the configured owner, group and mode. */
int listener_set_rights(const struct listener *listener,
                        const struct rrdcached_config *config,
                        struct error *err);

/* "PORT" on loopback, "HOST:PORT" or "[HOST]:PORT". */
int listener_open_tcp(const char *address, struct listener **out,
                      struct error *err);

/* Removes a unix socket's file, if that is still its own. Takes NULL. */
void listener_close(struct listener *listener);

static inline void listener_closep(struct listener **listener)
{
    listener_close(*listener);
}
