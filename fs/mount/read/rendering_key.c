#include "fs/mount/read/rendering_key.h"

#include "fs/mount/caller.h"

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

    const struct render_request request = { .service = mount_of(req)->service,
                                            .node = node,
                                            .query = &key->query,
                                            .who = key->who,
                                            .now = key->now };

    key->version = content_version(file, &request);
    return 0;
}
