/* url.h: from the path of a request to a directory and a name in it. */
#pragma once

#include "fs/net/protocol.h"

struct url {
    struct buf path; /* of the directory, from the root of the mount */
    struct buf name; /* with a NUL after it; empty if the URL ends in "/" */
    bool in_control; /* the name is in /.rrdfs; `path` is the door's top */
    struct node *directory; /* a reference */
};

/* Fills a zeroed url, which is to be freed whatever the result. Waits for the
 * documents that were closed before. Slow. */
int url_resolve(const struct conversation *conversation, const char *text,
                struct url *url, struct error *err);

void url_free(struct url *url); /* fits AUTO() */
