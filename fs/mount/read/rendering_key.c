#include "fs/mount/read/rendering_key.h"

#include "fs/mount/caller.h"
#include "fs/mount/mount.h"

void wish_free(struct wish *wish)
{
    buf_free(&wish->key_name);
    free(wish->who);
}

static int find_key(struct wish *wish, fuse_req_t req, const char *name)
{
    struct buf *text = &wish->key_name;

    buf_add(text, name, strlen(name) + 1);
    if (wish->key.file->flags & FILE_PERSONAL) {
        const struct credentials *who = wish->who = caller_credentials(req);

        if (!who)
            return -ENOMEM;
        buf_add(text, &who->uid, sizeof who->uid);
        buf_add(text, &who->gid, sizeof who->gid);
        buf_add(text, who->groups, who->group_count * sizeof *who->groups);
    }
    wish->key.name = text->data;
    wish->key.name_size = text->size;
    return -text->failure;
}

static void find_version(struct wish *wish, const struct mount *mount)
{
    const struct file *file = wish->key.file;
    const struct node_stat stat = mount_stat(mount, wish->key.node);
    struct version *version = &wish->version;
    struct refusals_stat refusals;

    switch (file->source) {
    case FROM_METRIC:
        version->generation = stat.generation;
        wish->modified = stat.changed;
        break;
    case FROM_TREE:
        version->generation = stat.tree_generation;
        wish->modified = stat.tree_changed;
        break;
    case FROM_REFUSALS:
        refusals = refusals_stat(
            mount->service, file->place == IN_CONTROL ? NULL : wish->key.node);
        version->generation = refusals.generation;
        wish->modified = refusals.generation ? refusals.changed : stat.modified;
        break;
    case FROM_MOMENT:
        version->generation = mount->order.serial;
        wish->modified = wish->now;
        break;
    }
    /* Any file may show the metric's path, or depend on who may see what. */
    if (!(file->flags & FILE_WHOLE))
        version->names = store_names_generation(mount->store);
    if (file->flags & FILE_CLOCKED || wish->query.uses_clock) {
        version->second = usec_seconds(wish->now);
        if (wish->modified < SECONDS(version->second))
            wish->modified = SECONDS(version->second);
    }
    if (file->flags & FILE_SAMPLE_TIME)
        wish->modified = stat.last_update;
}

int wish_make(fuse_req_t req, struct node *node, const struct file *file,
              const char *name, struct wish *wish, struct error *err)
{
    wish->key = (struct inode_key){ INODE_RENDERING, node, file, NULL, 0 };
    wish->now = usec_now();
    if (files_query(file, name, wish->now, &wish->query, err) < 0)
        return error_result(err);
    if (find_key(wish, req, name) < 0)
        return error_no_memory(err);
    find_version(wish, mount_of(req));
    return 0;
}
