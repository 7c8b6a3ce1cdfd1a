/* Each follower has its own bounded run of unread lines. Once that is full,
 * samples are only counted, until the reader has caught up and been told. So a
 * writer never waits for a reader. */
#include "fs/mount/read/follow.h"

#include <inttypes.h>
#include <poll.h>

#include "fs/mount/share.h"

#define MAX_UNREAD_BYTES (256 * KIB)

struct follower {
    struct handle handle;

    /* The loop's own. */
    struct buf taken; /* lines on their way to the reader */
    size_t given;     /* of those */
    fuse_req_t waiting;
    size_t wanted;
    bool interrupted, ended;
    struct fuse_pollhandle *poller;

    /* Under the lock. */
    struct hash_link metric_link; /* the hash is the id */
    LIST_ENTRY(follower) stirred_link;
    bool stirred;
    struct buf unread;
    uint64_t missed;
};

static struct follower *follower_of(struct handle *handle)
{
    return CONTAINER_OF(handle, struct follower, handle);
}

static struct follower *linked(struct hash_link *link)
{
    return CONTAINER_OF(link, struct follower, metric_link);
}

/* Under the lock. */
static void stir(struct mount *mount, struct follower *follower)
{
    struct followers *followers = &mount->followers;

    if (!follower->stirred)
        LIST_INSERT_HEAD(&followers->stirred, follower, stirred_link);
    follower->stirred = true;
    if (!followers->woken)
        mailbox_post(&mount->mailbox, &followers->wake);
    followers->woken = true;
}

static void add_sample(struct follower *follower,
                       const struct store_event *event)
{
    struct buf *unread = &follower->unread;
    const size_t before = unread->size;

    if (!follower->missed && before < MAX_UNREAD_BYTES) {
        render_sample_line(unread, event->time, event->inputs,
                           event->definition->input_count);
        if (!unread->failure)
            return;
        unread->size = before;
        unread->failure = 0;
    }
    follower->missed++;
}

void followers_observe(struct mount *mount, const struct store_event *event)
{
    struct followers *followers = &mount->followers;

    if (followers->count == 0 || event->repeated)
        return;
    pthread_mutex_lock(&followers->lock);
    for (struct hash_link *link =
             hash_table_chain(&followers->by_metric, event->node_id);
         link; link = link->next) {
        if (link->hash == event->node_id) {
            add_sample(linked(link), event);
            stir(mount, linked(link));
        }
    }
    pthread_mutex_unlock(&followers->lock);
}

static bool has_lines(struct mount *mount, struct follower *follower)
{
    if (follower->given < follower->taken.size)
        return true;
    buf_free(&follower->taken);
    follower->given = 0;

    pthread_mutex_lock(&mount->followers.lock);
    follower->taken = follower->unread;
    follower->unread = (struct buf){ 0 };
    if (follower->missed)
        buf_printf(&follower->taken,
                   "# missed %" PRIu64 " samples: the reader was too slow\n",
                   follower->missed);
    follower->missed = 0;
    pthread_mutex_unlock(&mount->followers.lock);
    return follower->taken.size > 0;
}

static void give_lines(struct follower *follower, fuse_req_t req, size_t size)
{
    const size_t left = follower->taken.size - follower->given;

    if (size > left)
        size = left;
    if (fuse_reply_buf(req, size ? follower->taken.data + follower->given : "",
                       size) == 0)
        follower->given += size;
}

static void attend(struct mount *mount, struct follower *follower)
{
    if (!follower->waiting && !follower->poller)
        return;

    const bool readable = has_lines(mount, follower) || follower->ended;

    if (follower->waiting && (readable || follower->interrupted)) {
        if (readable)
            give_lines(follower, follower->waiting, follower->wanted);
        else
            fuse_reply_err(follower->waiting, EINTR);
        follower->waiting = NULL;
    }
    if (follower->poller && readable) {
        fuse_lowlevel_notify_poll(follower->poller);
        fuse_pollhandle_destroy(follower->poller);
        follower->poller = NULL;
    }
}

static struct follower *next_stirred(struct followers *followers)
{
    pthread_mutex_lock(&followers->lock);

    struct follower *follower = LIST_FIRST(&followers->stirred);

    if (follower) {
        LIST_REMOVE(follower, stirred_link);
        follower->stirred = false;
    }
    pthread_mutex_unlock(&followers->lock);
    return follower;
}

static void attend_stirred(struct job *job)
{
    struct followers *followers = &job_mount(job)->followers;
    struct follower *follower;

    pthread_mutex_lock(&followers->lock);
    followers->woken = false;
    pthread_mutex_unlock(&followers->lock);

    /* Bounded, since a busy writer stirs them again at once. */
    for (unsigned left = followers->count;
         left > 0 && (follower = next_stirred(followers)); left--)
        attend(job->owner, follower);
}

void followers_end(struct mount *mount, const struct node *node)
{
    const struct hash_table *table = &mount->followers.by_metric;

    /* Only the loop changes the table. */
    for (size_t i = 0; i <= table->mask; i++) {
        for (struct hash_link *link = hash_table_chain(table, i); link;
             link = link->next) {
            if (!node || link->hash == node_id(node)) {
                linked(link)->ended = true;
                attend(mount, linked(link));
            }
        }
    }
}

/* libfuse holds the request's lock here, so the reply must come later. */
static void interrupt(fuse_req_t req, void *context)
{
    struct mount *mount = mount_of(req);
    struct follower *follower = context;

    follower->interrupted = true;
    pthread_mutex_lock(&mount->followers.lock);
    stir(mount, follower);
    pthread_mutex_unlock(&mount->followers.lock);
}

static void read_follower(struct handle *handle, fuse_req_t req, size_t size,
                          uint64_t offset, bool may_block)
{
    struct mount *mount = mount_of(req);
    struct follower *follower = follower_of(handle);

    (void)offset;
    if (follower->waiting) {
        fuse_reply_err(req, EBUSY);
    } else if (has_lines(mount, follower) || follower->ended) {
        give_lines(follower, req, size);
    } else if (!may_block) {
        fuse_reply_err(req, EAGAIN);
    } else {
        follower->waiting = req;
        follower->wanted = size;
        follower->interrupted = false;
        fuse_req_interrupt_func(req, interrupt, follower);
    }
}

static void poll_follower(struct handle *handle, fuse_req_t req,
                          struct fuse_pollhandle *poller)
{
    struct follower *follower = follower_of(handle);
    const bool readable = has_lines(mount_of(req), follower) || follower->ended;

    if (poller) {
        if (follower->poller)
            fuse_pollhandle_destroy(follower->poller);
        follower->poller = poller;
    }
    fuse_reply_poll(req, readable ? POLLIN | POLLRDNORM : 0);
}

static void close_follower(struct handle *handle, struct mount *mount)
{
    struct follower *follower = follower_of(handle);

    pthread_mutex_lock(&mount->followers.lock);
    hash_table_remove(&mount->followers.by_metric, &follower->metric_link);
    if (follower->stirred)
        LIST_REMOVE(follower, stirred_link);
    mount->followers.count--;
    pthread_mutex_unlock(&mount->followers.lock);
    if (follower->poller)
        fuse_pollhandle_destroy(follower->poller);
    buf_free(&follower->taken);
    buf_free(&follower->unread);
    free(follower);
}

int follower_open(fuse_req_t req, struct inode *inode,
                  struct fuse_file_info *info, struct error *err)
{
    static const struct handle_type type = {
        .read = read_follower,
        .poll = poll_follower,
        .close = close_follower,
    };
    struct mount *mount = mount_of(req);
    struct followers *followers = &mount->followers;

    if (share_check(mount, fuse_req_ctx(req)->uid, OPEN_FOLLOWERS, NULL, err) <
        0)
        return error_result(err);

    struct follower *follower = calloc(1, sizeof *follower);

    if (!follower)
        return error_no_memory(err);
    handle_init(req, &follower->handle, &type, inode, info);
    handle_hold(mount, &follower->handle, OPEN_FOLLOWERS, 1);
    info->direct_io = true;
    info->nonseekable = true;

    follower->ended = mount_stat(mount, inode->node).in_trash;

    pthread_mutex_lock(&followers->lock);
    hash_table_add(&followers->by_metric, &follower->metric_link,
                   node_id(inode->node));
    followers->count++;
    pthread_mutex_unlock(&followers->lock);
    return 0;
}

void followers_init(struct mount *mount)
{
    pthread_mutex_init(&mount->followers.lock, NULL);
    mount->followers.wake =
        (struct job){ .owner = mount, .finish = attend_stirred };
}

void followers_destroy(struct mount *mount)
{
    hash_table_free(&mount->followers.by_metric);
    pthread_mutex_destroy(&mount->followers.lock);
}
