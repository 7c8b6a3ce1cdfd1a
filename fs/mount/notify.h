/* notify.h: telling the kernel of names that changed without it. */
#pragma once

#include "fs/mount/inode.h"

/* For service.name_changed, from any thread; `context` is the mount. */
void notify_name_changed(void *context, struct node *directory,
                         const char *name);

/* `name` no longer means the directory `was`, which may be NULL if unknown. */
void notify_name_gone(struct mount *mount, struct inode *directory,
                      const char *name, struct inode *was);
