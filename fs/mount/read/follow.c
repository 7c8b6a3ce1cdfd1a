/* Each follower has its own ring of unread lines, in a note. Once that is full,
 * samples are only counted, until the reader reads again and is told. So a
 * writer never waits for a reader. */
#include "fs/mount/read/follow.h"

#include <inttypes.h>
#include <poll.h>

#include "fs/mount/share.h"
#include "fs/mount/succession/device.h"
#include "store/base/cleanup.h"

#define RING_BYTES (256 * KIB - 128)
#define NOTICE_BYTES 128 /* of those, which samples leave free */

/* The three counts are of all bytes so far: given <= giving <= put. */
struct ring_note {
    struct attachment attachment;
    uint64_t given, giving, put;
    uint64_t origin;    /* where the ring starts; moved to spare its pages */
    uint64_t giving_to; /* the READ */
    uint64_t missed;
    usec last_update; /* of the metric, as far as the lines go */
    char bytes[RING_BYTES];
};

struct follower {
    struct handle handle;

    /* The loop's own. */
    fuse_req_t waiting;
    uint64_t waiting_unique;
    uint64_t told; /* where the last notice ends */
    size_t wanted;
    bool interrupted, ended;
    struct fuse_pollhandle *poller;

    /* Under the lock. */
    struct hash_link metric_link; /* the hash is the id */
    LIST_ENTRY(follower) stirred_link;
    bool stirred;
    struct ring_note *ring;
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

/* Under the lock, as the next. False if there is no room. */
static bool put(struct ring_note *ring, const struct buf *line, size_t spare)
{
    if (line->failure ||
        line->size + spare > RING_BYTES - (ring->put - ring->given))
        return false;
    if (ring->put == ring->given)
        NOTE_SET(ring->origin, ring->put);

    const size_t at = (size_t)((ring->put - ring->origin) % RING_BYTES);
    const size_t fits =
        line->size < RING_BYTES - at ? line->size : (size_t)RING_BYTES - at;

    memcpy(ring->bytes + at, line->data, fits);
    memcpy(ring->bytes, line->data + fits, line->size - fits);
    NOTE_SET(ring->put, ring->put + line->size);
    return true;
}

static void add_sample(struct followers *followers, struct ring_note *ring,
                       const struct store_event *event)
{
    buf_clear(&followers->line);
    if (!ring->missed)
        render_sample_line(&followers->line, event->time, event->inputs,
                           event->definition->input_count);
    if (ring->missed || !put(ring, &followers->line, NOTICE_BYTES))
        ring->missed++;
    if (event->time > ring->last_update)
        NOTE_SET(ring->last_update, event->time);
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
            add_sample(followers, linked(link)->ring, event);
            stir(mount, linked(link));
        }
    }
    pthread_mutex_unlock(&followers->lock);
}

static size_t unread(struct mount *mount, struct follower *follower)
{
    struct followers *followers = &mount->followers;
    struct ring_note *ring = follower->ring;

    pthread_mutex_lock(&followers->lock);
    if (ring->missed && ring->given >= follower->told) {
        buf_clear(&followers->line);
        buf_printf(&followers->line,
                   "# missed %" PRIu64 " samples: the reader was too slow\n",
                   ring->missed);
        if (put(ring, &followers->line, 0))
            ring->missed = 0;
        follower->told = ring->put;
    }

    const size_t size = (size_t)(ring->put - ring->given);

    pthread_mutex_unlock(&followers->lock);
    return size;
}

static void give_lines(struct mount *mount, struct follower *follower,
                       fuse_req_t req, uint64_t unique, size_t wanted)
{
    struct ring_note *ring = follower->ring;
    const size_t left = unread(mount, follower);

    if (left == 0) {
        fuse_reply_buf(req, NULL, 0);
        return;
    }

    /* Others change neither these bytes nor `origin` while any are unread. */
    const size_t size = left < wanted ? left : wanted;
    const size_t at = (size_t)((ring->given - ring->origin) % RING_BYTES);
    const size_t fits = size < RING_BYTES - at ? size : (size_t)RING_BYTES - at;
    const struct iovec parts[] = { { ring->bytes + at, fits },
                                   { ring->bytes, size - fits } };

    NOTE_SET(ring->giving_to, unique);
    NOTE_SET(ring->giving, ring->given + size);
    if (fuse_reply_iov(req, parts, COUNT_OF(parts)) != 0)
        ring->giving = ring->given;
    pthread_mutex_lock(&mount->followers.lock);
    ring->given = ring->giving;
    pthread_mutex_unlock(&mount->followers.lock);
}

static void attend(struct mount *mount, struct follower *follower)
{
    if (!follower->waiting && !follower->poller)
        return;

    const bool readable = unread(mount, follower) || follower->ended;

    if (follower->waiting && (readable || follower->interrupted)) {
        if (readable)
            give_lines(mount, follower, follower->waiting,
                       follower->waiting_unique, follower->wanted);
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
    } else if (unread(mount, follower) || follower->ended) {
        give_lines(mount, follower, req, request_unique(mount), size);
    } else if (!may_block) {
        fuse_reply_err(req, EAGAIN);
    } else {
        follower->waiting = req;
        follower->waiting_unique = request_unique(mount);
        follower->wanted = size;
        follower->interrupted = false;
        fuse_req_interrupt_func(req, interrupt, follower);
    }
}

static void poll_follower(struct handle *handle, fuse_req_t req,
                          struct fuse_pollhandle *poller)
{
    struct follower *follower = follower_of(handle);
    const bool readable = unread(mount_of(req), follower) || follower->ended;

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
    free(follower);
}

/* A death can come between storing a sample and showing it here. */
static void resume_follower(struct handle *handle, struct mount *mount,
                            bool after_death)
{
    static char notice[] = "# missed a sample: the server died\n";
    struct ring_note *ring = follower_of(handle)->ring;
    const usec last_update = mount_stat(mount, handle->inode->node).last_update;

    if (device_waiting(mount, ring->giving_to))
        ring->giving = ring->given;
    ring->given = ring->giving;
    if (after_death && last_update > ring->last_update)
        put(ring, &(struct buf){ .data = notice, .size = strlen(notice) }, 0);
    ring->last_update = last_update;
}

/* The one that a predecessor left, or a new one; NULL without room. */
static struct ring_note *ring_for(struct mount *mount,
                                  const struct inode *inode)
{
    const struct handle_note *earlier = mount->handles.reopening;
    struct ring_note *ring = earlier
                                 ? note_at(&mount->notes, earlier->attachment)
                                 : note_new(&mount->notes, sizeof *ring);

    if (ring && !earlier) {
        memset(ring, 0, offsetof(struct ring_note, bytes));
        ring->last_update = mount_stat(mount, inode->node).last_update;
    }
    return ring;
}

int follower_open(fuse_req_t req, struct inode *inode,
                  struct fuse_file_info *info, struct error *err)
{
    static const struct handle_type type = {
        .read = read_follower,
        .poll = poll_follower,
        .lasts = true,
        .resume = resume_follower,
        .close = close_follower,
    };
    struct mount *mount = mount_of(req);
    struct followers *followers = &mount->followers;

    if (share_check(mount, fuse_req_ctx(req)->uid, OPEN_FOLLOWERS, NULL, err) <
        0)
        return error_result(err);

    struct follower *follower = calloc(1, sizeof *follower);

    if (!follower || !(follower->ring = ring_for(mount, inode))) {
        free(follower);
        return error_no_memory(err);
    }
    handle_init(req, &follower->handle, &type, inode, info);
    if (!mount->handles.reopening)
        handle_attach(mount, &follower->handle, &follower->ring->attachment);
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
    buf_free(&mount->followers.line);
    pthread_mutex_destroy(&mount->followers.lock);
}
