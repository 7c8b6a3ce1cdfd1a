/* private_inode.h: a readable file as one writer sees it. It is an inode of its
 * own, because the kernel changes an inode's size and pages on O_TRUNC and on
 * writes, which no reader may see. */
#pragma once

#include "fs/mount/inode.h"

struct draft {
    struct inode inode;
    uint64_t size;
    bool stands_in; /* see retry.h */

    /* For a NAME.rrd that is to make the metric NAME. `cp -p`, `mv` and `tar`
     * create a private file, and set its owner and mode before closing. */
    bool is_new;
    struct ownership owner;   /* of the file, so far */
    struct ownership made_as; /* what NAME is made with */
};

static inline struct draft *draft_of(const struct inode *inode)
{
    return CONTAINER_OF(inode, struct draft, inode);
}

/* Held; NULL without memory. */
struct inode *draft_new(struct mount *mount, struct node *node,
                        const struct file *file, const char *name);

/* The mode of a metric that is made by a file with `file_mode`. */
mode_t draft_metric_mode(mode_t file_mode);

/* After its last close: gives the metric that it made its owner and mode. */
void draft_hand_down(struct mount *mount, const struct draft *draft);
