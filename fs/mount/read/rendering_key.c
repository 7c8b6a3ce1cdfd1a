#include "fs/mount/read/rendering_key.h"

#include "fs/mount/caller.h"
#include "fs/mount/mount.h"

void rendering_key_free(struct rendering_key *key)
{
    buf_free(&key->name);
    free(key->who);
}

static int find_key(struct rendering_key *key, fuse_req_t req, const char *name)
{
    struct buf *text = &key->name;

    buf_add(text, name, strlen(name) + 1);
    if (key->inode.file->flags & FILE_PERSONAL) {
        const struct credentials *who = key->who = caller_credentials(req);

        if (!who)
            return -ENOMEM;
        buf_add(text, &who->uid, sizeof who->uid);
        buf_add(text, &who->gid, sizeof who->gid);
        buf_add(text, who->groups, who->group_count * sizeof *who->groups);
    }
    key->inode.name = text->data;
    key->inode.name_size = text->size;
    return -text->failure;
}

static void find_version(struct rendering_key *key, const struct mount *mount)
{
    const struct virtual_file *file = key->inode.file;
    const struct node_stat stat = mount_stat(mount, key->inode.node);
    struct version *version = &key->version;
    struct refusals_stat refusals;

    switch (file->source) {
    case FROM_METRIC:
        version->generation = stat.generation;
        key->modified = stat.changed;
        break;
    case FROM_TREE:
        version->generation = stat.tree_generation;
        key->modified = stat.tree_changed;
        break;
    case FROM_REFUSALS:
        refusals = refusals_stat(
            mount->service, file->place == IN_CONTROL ? NULL : key->inode.node);
        version->generation = refusals.generation;
        key->modified = refusals.generation ? refusals.changed : stat.modified;
        break;
    case FROM_MOMENT:
        version->generation = mount->order.serial;
        key->modified = key->now;
        break;
    }
    /* Any file may show the metric's path, or depend on who may see what. */
    if (!(file->flags & FILE_WHOLE))
        version->names = store_names_generation(mount->store);
    if (file->flags & FILE_CLOCKED || key->query.uses_clock) {
        version->second = usec_seconds(key->now);
        if (key->modified < SECONDS(version->second))
            key->modified = SECONDS(version->second);
    }
    if (file->flags & FILE_SAMPLE_TIME)
        key->modified = stat.last_update;
}

int rendering_key_make(fuse_req_t req, struct node *node,
                       const struct virtual_file *file, const char *name,
                       struct rendering_key *key, struct error *err)
{
    key->inode = (struct inode_key){ INODE_RENDERING, node, file, NULL, 0 };
    key->now = usec_now();
    if (files_query(file, name, key->now, &key->query, err) < 0)
        return error_result(err);
    if (find_key(key, req, name) < 0)
        return error_no_memory(err);
    find_version(key, mount_of(req));
    return 0;
}
