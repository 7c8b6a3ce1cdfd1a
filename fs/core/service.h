/* service.h: what every way in and out of a running daemon shares. All of it
 * may be used from any thread. */
#pragma once

#include <sys/queue.h>

#include "config/settings/config.h"
#include "fs/core/bell.h"
#include "fs/core/path_cache.h"
#include "fs/core/refusals.h"

#define NEVER INT64_MAX /* as a deadline */

/* Counts, most for .rrdfs/stats, that the store does not keep itself. */
struct tallies {
    atomic_ullong refusals, warnings;
    atomic_ullong cache_hits, cache_misses, cache_bytes, renderings;
    atomic_ullong rrdcached_connections, rrdcached_requests;
    atomic_ullong updates_received, updates_written, samples_written;
    atomic_ullong flushes_received, http_bytes_held;
    atomic_ullong forward_sent, forward_retries, forward_dropped;
    atomic_ullong forward_queue_bytes;
    atomic_ullong alert_evaluations, notify_sent, notify_retries;
    atomic_ullong server_pid, restarts;
};

/* See barriers.h. Only the mount's thread changes the list, so it reads it
 * without the lock. */
struct barriers {
    atomic_uint count;
    atomic_ullong asked; /* how often the mount was asked to catch up */
    int wake_fd;         /* an eventfd that the mount waits on */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, barrier) list;
    uint64_t answered; /* of `asked` */
    uint64_t serial;   /* of the newest request that the mount had by then */
};

/* See fs/files/ordinary.h. */
struct ordinary_index {
    pthread_mutex_t lock;       /* over `by_name` */
    GTree *by_name, *by_serial; /* each by directory first; NULL at first */
};

/* See fs/ingest/sets.c. */
struct recent_members {
    pthread_mutex_t lock;
    GHashTable *young, *old; /* NULL at first */
    usec born;               /* of `young` */
};

/* See fs/alerts/alert.h. */
struct alerting {
    pthread_mutex_t lock; /* from making a key until its change is stored */
    usec key;             /* the latest */
    struct bell rules;    /* an alert may have come, or got another rule */
    struct bell changes;  /* that, or one has changed state */
};

static inline void alerting_stir(struct alerting *alerting)
{
    bell_ring(&alerting->rules);
    bell_ring(&alerting->changes);
}

struct service {
    struct store *store; /* set by the daemon once it is open */
    struct refusals *refusals;
    struct tether *tether; /* set by the daemon; NULL without a holder */
    struct tallies tallies;
    struct barriers barriers;
    struct ordinary_index ordinary;
    struct recent_members members;
    struct route_shelf routes;
    atomic_ullong told_of_text; /* a bit for a hash of each such field */
    struct alerting alerting;
    const char *store_path, *mount_path; /* absolute; the daemon owns them */
    bool read_only; /* nothing may be written beneath store_path */
    const char *const *reserved_names; /* likewise; as in store_options */

    /* Set by the mount, if there is one. */
    void (*name_changed)(void *context, struct node *directory,
                         const char *name);
    void *name_changed_context;

    pthread_mutex_t config_lock;
    const struct config *config;
};

static inline struct node_stat node_stat_of(struct store *store,
                                            const struct node *node)
{
    struct node_stat stat;

    store_stat(store, node, &stat);
    return stat;
}

/* One allocation, to free(). `groups` is `size` bytes of gid_t. */
struct credentials *credentials_new(uint32_t uid, uint32_t gid,
                                    const void *groups, size_t size);
struct credentials *credentials_copy(const struct credentials *who);
struct credentials *credentials_of_user(uint32_t uid); /* with its groups */

/* The store must never lack a descriptor. They are given out lowest first, so
 * a new one shows whether `spare` more are left. */
bool descriptors_are_left(int fd, unsigned spare);

/* Sets every field. Takes its own reference to `config`. */
void service_init(struct service *service, const struct config *config);
void service_destroy(struct service *service);

/* Tells the log, and the mount's `errors`. */
void service_warn(struct service *service, const char *file, const char *format,
                  ...) PRINTF_LIKE(3, 4);

/* Tells the kernel that `name` in `directory` was changed behind its back; NULL
 * if it only has a new one. Never blocks. */
static inline void service_name_changed(struct service *service,
                                        struct node *directory,
                                        const char *name)
{
    if (service->name_changed)
        service->name_changed(service->name_changed_context, directory, name);
}

/* A reference to the configuration in force. */
const struct config *service_config(struct service *service);

/* Puts `config` in force, in the store too. Takes its own reference. */
void service_reconfigure(struct service *service, const struct config *config);
