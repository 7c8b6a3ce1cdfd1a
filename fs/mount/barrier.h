/* barrier.h: the mount's own requests, and the barriers of fs/core.
 *
 * `cp x m/dump.xml; cat m/last` is right only if the requests behind the
 * RELEASE see its effect. The kernel keeps them in order, so only a barrier
 * that is at work matters here, and the requests that it concerns are parked.
 * Where one may wait for many directories, it waits only for earlier barriers,
 * so that none starves. */
#pragma once

#include "fs/core/barriers.h"
#include "fs/files/sink.h"
#include "fs/mount/mount.h"

/* One that is down. The caller keeps `target` for as long as the barrier. */
struct barrier barrier_for(const struct target *target);
void barrier_set(struct mount *mount, struct barrier *barrier,
                 enum barrier_state state);

/* Whether the request must wait before it uses: the directory's own files; its
 * subdirectory of that name; either, whatever the name; anything at or beneath
 * it. */
bool barrier_at(const struct mount *mount, const struct node *node);
bool barrier_at_child(const struct mount *mount, const struct node *directory,
                      const char *name, size_t length);
bool barrier_in(const struct mount *mount, const struct node *directory);
bool barrier_beneath(const struct mount *mount, const struct node *node);
