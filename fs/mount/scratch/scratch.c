#include "fs/mount/scratch/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/core/paths.h"
#include "fs/mount/scratch/scratch_disk.h"
#include "store/base/cleanup.h"

#define ABANDONED_AFTER SECONDS(3600)
#define SWEEP_EVERY SECONDS(600)

enum {
    MAX_FILES = 4096, /* those in the trash included */
    MAX_LIVE = 256,   /* outside it; and so many may be open */
};

static struct scratch_path path_of(const struct mount *mount, uint64_t serial)
{
    return scratch_path(mount->service->store_path, serial);
}

static struct inode_key key_of(struct node *directory, const char *name)
{
    return (struct inode_key){ INODE_SCRATCH, directory, NULL, name,
                               strlen(name) + 1 };
}

static struct scratch *find_in(const struct mount *mount,
                               struct node *directory, const char *name)
{
    const struct inode_key key = key_of(directory, name);
    struct inode *inode = inode_find(mount, &key);

    return inode ? scratch_of(inode) : NULL;
}

struct scratch *scratch_find(const struct mount *mount,
                             const struct inode *directory, const char *name)
{
    return mount->scratches.count && directory->kind == INODE_DIRECTORY
               ? find_in(mount, directory->node, name)
               : NULL;
}

struct inode *scratch_with_serial(const struct mount *mount, uint64_t serial)
{
    struct scratch *scratch;

    TAILQ_FOREACH(scratch, &mount->scratches.all, link)
    if (scratch_serial(scratch) == serial)
        return &scratch->inode;
    return NULL;
}

bool scratch_any_in(const struct mount *mount, const struct node *directory)
{
    const struct scratch *scratch;

    TAILQ_FOREACH(scratch, &mount->scratches.all, link)
    if (scratch->inode.node == directory)
        return true;
    return false;
}

int scratch_pin(struct mount *mount, struct scratch *scratch, struct error *err)
{
    if (scratch->pins == 0) {
        if (mount->scratches.pinned == MAX_LIVE)
            return error_set(err, ENFILE, "%d scratch files are open already",
                             MAX_LIVE);
        scratch->fd =
            open(path_of(mount, scratch->serial).text, O_RDWR | O_CLOEXEC);
        if (scratch->fd < 0)
            return error_system(err, errno, "open a scratch file");
        mount->scratches.pinned++;
    }
    scratch->pins++;
    scratch->inode.holds++;
    return 0;
}

void scratch_unpin(struct mount *mount, struct scratch *scratch)
{
    if (--scratch->pins == 0) {
        close(scratch->fd);
        mount->scratches.pinned--;
    }
    scratch->touched = mount_uptime();
    inode_release(mount, &scratch->inode);
}

static void describe(const struct inode *inode,
                     struct inode_attributes *attributes)
{
    const struct scratch *scratch = scratch_of(inode);

    *attributes =
        (struct inode_attributes){ scratch_serial(scratch), scratch->size,
                                   scratch->owner, scratch->modified,
                                   .lasts = false };
}

static void destroy(struct mount *mount, struct inode *inode)
{
    mount->scratches.bytes -= scratch_of(inode)->size;
}

static const struct inode_type scratch_type = { sizeof(struct scratch),
                                                describe, .destroy = destroy };

static int write_label(const struct mount *mount, const struct scratch *scratch,
                       const struct node *directory, const char *name,
                       bool create)
{
    struct stored_scratch file = { .serial = scratch->serial,
                                   .directory = node_id(directory),
                                   .owner = scratch->owner };

    if (strlen(name) > MAX_NAME)
        return -ENAMETOOLONG;
    memcpy(file.name, name, strlen(name) + 1);
    return scratch_write_label(mount->service->store_path, &file, create);
}

int scratch_save_label(struct mount *mount, struct scratch *scratch)
{
    const struct inode *inode = &scratch->inode;

    return inode->current
               ? write_label(mount, scratch, inode->node, inode->name, false)
               : 0;
}

/* NULL without memory. */
static struct scratch *add(struct mount *mount, struct node *directory,
                           const char *name, uint64_t serial)
{
    struct scratches *scratches = &mount->scratches;
    const struct inode_key key = key_of(directory, name);
    struct inode *inode = inode_new(mount, &key, &scratch_type);

    if (!inode)
        return NULL;

    struct scratch *scratch = scratch_of(inode);

    scratch->serial = serial;
    scratch->position = ++scratches->last_position;
    inode_make_current(mount, inode);
    TAILQ_INSERT_TAIL(&scratches->all, scratch, link);
    scratches->count++;
    return scratch;
}

void scratch_delete(struct mount *mount, struct scratch *scratch)
{
    if (!scratch->inode.current)
        return;
    unlink(path_of(mount, scratch->serial).text);
    TAILQ_REMOVE(&mount->scratches.all, scratch, link);
    mount->scratches.count--;
    inode_retire(mount, &scratch->inode);
    inode_release(mount, &scratch->inode);
}

int scratch_move(struct mount *mount, struct scratch *scratch,
                 struct node *directory, const char *name)
{
    struct scratch *in_the_way = find_in(mount, directory, name);
    AUTO_FREE char *copy = strdup(name);
    const int result =
        copy ? write_label(mount, scratch, directory, name, false) : -ENOMEM;

    if (result < 0)
        return result;
    if (in_the_way && in_the_way != scratch)
        scratch_delete(mount, in_the_way);
    inode_retire(mount, &scratch->inode);
    inode_move(&scratch->inode, directory, TAKE(copy));
    inode_make_current(mount, &scratch->inode);
    scratch->touched = mount_uptime();
    return 0;
}

/* ---- The trash ---- */

static int move_to_trash(struct mount *mount, struct scratch *scratch,
                         struct error *err)
{
    AUTO(node_releasep) struct node *directory = NULL;

    if (store_trash_directory(mount->store, scratch->inode.node, &directory,
                              err) < 0)
        return error_result(err);
    if (find_in(mount, directory, scratch->inode.name))
        return error_set(err, EEXIST, "the name is taken in the trash");

    const int result =
        scratch_move(mount, scratch, directory, scratch->inode.name);

    return result < 0 ? error_system(err, -result, "move a scratch file") : 0;
}

static bool is_live(const struct mount *mount, const struct scratch *scratch)
{
    return !paths_is_in_trash(mount->store, scratch->inode.node) &&
           !mount_stat(mount, scratch->inode.node).removed;
}

usec scratches_sweep(struct mount *mount, usec now)
{
    struct scratches *scratches = &mount->scratches;
    struct scratch *next = TAILQ_FIRST(&scratches->all);
    struct error err;

    if (!next || now < scratches->next_sweep)
        return next ? scratches->next_sweep : 0;
    while (next) {
        struct scratch *scratch = next;

        next = TAILQ_NEXT(scratch, link);
        if (mount_stat(mount, scratch->inode.node).removed)
            scratch_delete(mount, scratch);
        else if (scratch->pins == 0 && is_live(mount, scratch) &&
                 (!scratch->touched ||
                  now - scratch->touched >= ABANDONED_AFTER) &&
                 move_to_trash(mount, scratch, &err) < 0)
            log_warning("scratch file %s: %s", scratch->inode.name, err.text);
    }
    scratches->next_sweep = now + SWEEP_EVERY;
    return scratches->next_sweep;
}

static int make_room(struct mount *mount, struct error *err)
{
    struct scratch *scratch, *oldest = NULL;
    unsigned live = 0;

    if (mount->scratches.count >= MAX_FILES)
        return error_set(err, EDQUOT,
                         "there are %d scratch files: remove some from the "
                         "trash",
                         MAX_FILES);
    if (mount->scratches.count < MAX_LIVE)
        return 0;
    TAILQ_FOREACH(scratch, &mount->scratches.all, link)
    {
        if (!is_live(mount, scratch))
            continue;
        live++;
        if (!scratch->pins && (!oldest || scratch->touched < oldest->touched))
            oldest = scratch;
    }
    if (live < MAX_LIVE)
        return 0;
    return oldest ? move_to_trash(mount, oldest, err)
                  : error_set(err, ENFILE, "%d scratch files are open already",
                              MAX_LIVE);
}

int scratch_create(struct mount *mount, struct node *directory,
                   const char *name, struct ownership owner,
                   struct scratch **out, struct error *err)
{
    if (make_room(mount, err) < 0)
        return error_result(err);

    struct scratch *scratch =
        add(mount, directory, name, ++mount->scratches.last_serial);

    if (!scratch)
        return error_no_memory(err);
    scratch->owner = owner;
    scratch->modified = usec_now();
    scratch->touched = mount_uptime();

    const int result = write_label(mount, scratch, directory, name, true);

    if (result < 0) {
        scratch_delete(mount, scratch);
        return error_system(err, -result, "make a scratch file");
    }
    *out = scratch;
    return 0;
}

/* ---- At the start ---- */

static int by_directory(const void *a, const void *b)
{
    const uint64_t first = ((const struct stored_scratch *)a)->directory;
    const uint64_t second = ((const struct stored_scratch *)b)->directory;

    return (first > second) - (first < second);
}

/* A stray is a file whose directory has yet to be found. Zeroes its serial. */
static void adopt(struct mount *mount, struct stored_scratch *stray,
                  struct node *node)
{
    struct scratch *scratch =
        find_in(mount, node, stray->name)
            ? NULL
            : add(mount, node, stray->name, stray->serial);

    stray->serial = 0;
    if (!scratch)
        return;
    scratch->owner = stray->owner;
    scratch->modified = stray->modified;
    scratch->size = stray->size;
    if (mount->service->tallies.restarts > 0) /* it may well be in use */
        scratch->touched = mount_uptime();
    mount->scratches.bytes += scratch->size;
}

static void adopt_beneath(struct mount *mount, struct node *node,
                          struct stored_scratch *strays, size_t count)
{
    const struct stored_scratch key = { .directory = node_id(node) };
    struct store_entry entry = { 0 };

    if (bsearch(&key, strays, count, sizeof key, by_directory))
        for (size_t i = 0; i < count; i++)
            if (strays[i].directory == key.directory)
                adopt(mount, &strays[i], node);
    while (store_list(mount->store, node, entry.position, &entry, 1) == 1) {
        adopt_beneath(mount, entry.node, strays, count);
        node_release(entry.node);
    }
}

int scratches_load(struct mount *mount, struct error *err)
{
    AUTO(buf_free) struct buf found = { 0 };
    const int result = scratch_list_stored(mount->service->store_path, &found,
                                           &mount->scratches.last_serial, err);

    if (result < 0 || found.size == 0)
        return result;

    struct stored_scratch *strays = (void *)found.data;
    const size_t count = found.size / sizeof *strays;

    qsort(strays, count, sizeof *strays, by_directory);
    adopt_beneath(mount, store_root(mount->store), strays, count);
    adopt_beneath(mount, store_trash(mount->store), strays, count);

    /* The trash has let the directories of the rest go. */
    for (size_t i = 0; i < count; i++)
        if (strays[i].serial)
            unlink(path_of(mount, strays[i].serial).text);
    scratches_sweep(mount, mount_uptime());
    return 0;
}
