/* lookup.h: what a name means in a directory. */
#pragma once

#include "fs/mount/inode.h"

/* A virtual file that exists. */
struct found_file {
    const struct virtual_file *file; /* NULL if there is none */
    struct node *node;               /* a reference; for NAME.rrd, the metric */
};

struct found_file lookup_file(const struct mount *mount,
                              const struct inode *directory, const char *name);

/* Fits AUTO(). */
static inline void found_file_free(struct found_file *found)
{
    node_release(found->node);
}

/* Whether what `name` means in `directory`, or what it holds, waits on a change
 * in progress. */
bool lookup_must_wait(const struct mount *mount, const struct inode *directory,
                      const char *name);

/* Whether nothing may be made or changed there. */
bool lookup_is_in_trash(const struct mount *mount, const struct node *node);

/* Whether `node` is `top`, or lies beneath it. */
bool lookup_is_within(const struct mount *mount, const struct node *node,
                      const struct node *top);
