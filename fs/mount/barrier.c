#include "fs/mount/barrier.h"

#include "fs/core/paths.h"

struct barrier barrier_for(const struct target *target)
{
    return (struct barrier){
        .node = target->file->place == IN_CONTROL ? NULL : target->node,
        .child = target->child,
    };
}

void barrier_set(struct mount *mount, struct barrier *barrier,
                 enum barrier_state state)
{
    barriers_set(&mount->service->barriers, barrier, state,
                 mount->requests.serial);
}

static bool is_earlier(const struct mount *mount, const struct barrier *barrier)
{
    return barrier->serial < mount->requests.serial;
}

/* A NULL name stands for any. */
static bool is_for_child(const struct barrier *barrier, const char *name,
                         size_t length)
{
    return !name || (strlen(barrier->child) == length &&
                     memcmp(barrier->child, name, length) == 0);
}

bool barrier_at_child(const struct mount *mount, const struct node *directory,
                      const char *name, size_t length)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &mount->service->barriers.list, link)
    {
        if (barrier->state != BARRIER_AT_WORK)
            continue;

        /* A later one counts too: the store would make the loop wait for it. */
        if (barrier->node ? barrier->node == directory &&
                                is_for_child(barrier, name, length)
                          : is_earlier(mount, barrier))
            return true;
    }
    return false;
}

bool barrier_at(const struct mount *mount, const struct node *node)
{
    return barrier_at_child(mount, node, "", 0);
}

bool barrier_in(const struct mount *mount, const struct node *directory)
{
    return barrier_at_child(mount, directory, NULL, 0);
}

bool barrier_beneath(const struct mount *mount, const struct node *node)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &mount->service->barriers.list, link)
    if (barrier->state == BARRIER_AT_WORK && is_earlier(mount, barrier) &&
        (!barrier->node || paths_is_within(mount->store, barrier->node, node)))
        return true;
    return false;
}
