#include "fs/mount/barrier.h"

#include "fs/core/paths.h"

void barrier_raise(struct mount *mount, struct barrier *barrier,
                   const struct target *target)
{
    *barrier = (struct barrier){
        .serial = mount->requests.serial,
        .node = target->file->place == IN_CONTROL ? NULL : target->node,
        .child = target->child,
    };
    LIST_INSERT_HEAD(&mount->barriers, barrier, link);
}

void barrier_lower(struct barrier *barrier)
{
    LIST_REMOVE(barrier, link);
}

static bool is_earlier(const struct mount *mount, const struct barrier *barrier)
{
    return barrier->serial < mount->requests.serial;
}

bool barrier_at(const struct mount *mount, const struct node *node)
{
    const struct barrier *barrier;

    /* A later one counts too: the store would make the loop wait for it. */
    LIST_FOREACH(barrier, &mount->barriers, link)
    if (barrier->node ? barrier->node == node : is_earlier(mount, barrier))
        return true;
    return false;
}

bool barrier_at_child(const struct mount *mount, const struct node *directory,
                      const char *name)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &mount->barriers, link)
    if (barrier->node == directory && strcmp(barrier->child, name) == 0)
        return true;
    return false;
}

bool barrier_beneath(const struct mount *mount, const struct node *node)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &mount->barriers, link)
    if (is_earlier(mount, barrier) &&
        (!barrier->node || paths_is_within(mount->store, barrier->node, node)))
        return true;
    return false;
}
