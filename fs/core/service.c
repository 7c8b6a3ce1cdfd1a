#include "fs/core/service.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/resource.h>

#include "fs/core/log.h"

struct credentials *credentials_new(uint32_t uid, uint32_t gid,
                                    const void *groups, size_t size)
{
    struct credentials *who = g_malloc(sizeof *who + size);

    *who = (struct credentials){ uid, gid, size / sizeof(gid_t),
                                 (gid_t *)(who + 1) };
    if (size)
        memcpy(who + 1, groups, size);
    return who;
}

struct credentials *credentials_of_user(uint32_t uid)
{
    AUTO_FREE gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    struct passwd entry, *found = NULL;
    char room[4096];
    int count = NGROUPS_MAX;

    getpwuid_r(uid, &entry, room, sizeof room, &found);
    if (!found ||
        getgrouplist(found->pw_name, found->pw_gid, groups, &count) < 0)
        count = 0;
    return credentials_new(uid, found ? found->pw_gid : uid, groups,
                           (size_t)count * sizeof *groups);
}

struct credentials *credentials_copy(const struct credentials *who)
{
    return credentials_new(who->uid, who->gid, who->groups,
                           who->group_count * sizeof *who->groups);
}

bool descriptors_are_left(int fd, unsigned spare)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
           (rlim_t)fd + spare < limit.rlim_cur;
}

void service_init(struct service *service, const struct config *config)
{
    *service =
        (struct service){ .refusals = refusals_new(),
                          .barriers.lock = PTHREAD_MUTEX_INITIALIZER,
                          .barriers.changed = PTHREAD_COND_INITIALIZER,
                          .ordinary.lock = PTHREAD_MUTEX_INITIALIZER,
                          .members.lock = PTHREAD_MUTEX_INITIALIZER,
                          .routes.lock = PTHREAD_MUTEX_INITIALIZER,
                          .alerting = { PTHREAD_MUTEX_INITIALIZER, 0,
                                        BELL_INITIALIZER, BELL_INITIALIZER },
                          .config_lock = PTHREAD_MUTEX_INITIALIZER,
                          .config = config_retain(config) };
}

void service_destroy(struct service *service)
{
    refusals_free(service->refusals);
    g_clear_pointer(&service->ordinary.by_name, g_tree_unref);
    g_clear_pointer(&service->ordinary.by_serial, g_tree_unref);
    g_clear_pointer(&service->routes.young, g_hash_table_unref);
    g_clear_pointer(&service->routes.old, g_hash_table_unref);
    g_clear_pointer(&service->members.young, g_hash_table_unref);
    g_clear_pointer(&service->members.old, g_hash_table_unref);
    config_release(service->config);
}

void service_warn(struct service *service, const char *file, const char *format,
                  ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_warning("%s: %s", file, cause);
    refusals_add(service, &(struct refusal){ .uid = geteuid(),
                                             .warning = true,
                                             .file = file,
                                             .cause = cause });
}

const struct config *service_config(struct service *service)
{
    HOLDING(&service->config_lock);
    return config_retain(service->config);
}

void service_reconfigure(struct service *service, const struct config *config)
{
    HOLDING(&service->config_lock);
    config_release(service->config);
    service->config = config_retain(config);
    store_configure(service->store, &config->store);
}
