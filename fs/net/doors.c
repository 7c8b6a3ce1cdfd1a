#include "fs/net/doors.h"

#include "fs/net/identity.h"
#include "fs/net/listener.h"
#include "fs/net/rrdcached/rrdcached.h"
#include "store/base/cleanup.h"

static const struct protocol *const protocols[] = {
    &rrdcached_protocol,
};

_Static_assert(COUNT_OF(protocols) <= MAX_PROTOCOLS, "raise MAX_PROTOCOLS");

enum {
    WORKERS = 16,
    WAITERS = 256,
};

struct plan {
    struct service *service;
    struct shared *shared;
    const struct doors *present;
    struct doors *next;
};

static int choose_protocol(struct shared *shared, const char *name,
                           struct door *door, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const size_t size = protocols[i]->commons_size;

        if (strcmp(protocols[i]->name, name) != 0)
            continue;
        if (size && !shared->commons[i])
            shared->commons[i] = calloc(1, size);
        door->protocol = protocols[i];
        door->commons = shared->commons[i];
        return size && !door->commons ? error_no_memory(err) : 0;
    }
    return error_set(err, EINVAL, "there is no such protocol");
}

static int choose_listener(const struct plan *plan,
                           const struct listen_config *settings,
                           struct door *door, struct error *err)
{
    for (size_t i = 0; i < plan->present->count; i++) {
        struct listener *listener = plan->present->list[i]->listener;

        if (listener_is_on(listener, &settings->address) &&
            !doors_find(plan->next, listener)) {
            door->listener = listener;
            return listener_set_rights(listener, settings, err);
        }
    }
    return listener_open(settings, plan->service, &door->listener, err);
}

static int plan_door(const struct plan *plan,
                     const struct listen_config *settings, struct error *err)
{
    const struct address *address = &settings->address;
    struct door *door = calloc(1, sizeof *door);

    if (!door)
        return error_no_memory(err);
    door->service = plan->service;
    pool_init(&door->workers, "net-worker", WORKERS, plan->shared->mailbox);
    pool_init(&door->waiters, "net-waiter", WAITERS, plan->shared->mailbox);
    plan->next->list[plan->next->count++] = door;
    if (choose_protocol(plan->shared, settings->protocol, door, err) < 0 ||
        (address->transport != TRANSPORT_UNIX &&
         identity_of_user(settings->user, &door->who, err) < 0) ||
        door->protocol->prepare(door, settings, err) < 0 ||
        choose_listener(plan, settings, door, err) < 0)
        return error_wrap(err, "%s on %s:%s", settings->protocol,
                          transport_names[address->transport], address->place);
    return 0;
}

static int plan_rrdcached(const struct plan *plan,
                          const struct rrdcached_config *section,
                          struct error *err)
{
    const struct listen_config tcp = {
        .protocol = (char *)rrdcached_protocol.name,
        .address = { TRANSPORT_TCP, section->tcp },
        .user = section->tcp_user,
        .allow = section->tcp_allow,
    };
    const struct listen_config local = {
        .protocol = tcp.protocol,
        .address = { TRANSPORT_UNIX,
                     section->listen ? strchr(section->listen, '/') : NULL },
        .owner = section->owner,
        .group = section->group,
        .mode = section->mode,
        .allow = section->allow,
    };

    if (tcp.address.place && plan_door(plan, &tcp, err) < 0)
        return error_result(err);
    return local.address.place ? plan_door(plan, &local, err) : 0;
}

int doors_plan(struct service *service, struct shared *shared,
               const struct doors *present, struct doors *next,
               struct error *err)
{
    AUTO(config_releasep) const struct config *config = service_config(service);
    const struct plan plan = { service, shared, present, next };

    return plan_rrdcached(&plan, &config->rrdcached, err);
}

struct door **doors_find(struct doors *doors, const struct listener *listener)
{
    for (size_t i = 0; i < doors->count; i++)
        if (doors->list[i]->listener == listener)
            return &doors->list[i];
    return NULL;
}

bool door_update(struct door *door, const struct door *next)
{
    if (door->protocol != next->protocol ||
        (door->who && !identity_equal(door->who, next->who)))
        return false;
    door->allowed = next->allowed;
    return true;
}

void door_sweep(struct door *door)
{
    if (door->listener || door->clients)
        return;
    pool_destroy(&door->workers);
    pool_destroy(&door->waiters);
    free(door->who);
    free(door);
}

void doors_discard(struct doors *doors, struct doors *kept)
{
    while (doors->count) {
        struct door *door = doors->list[--doors->count];

        if (!doors_find(kept, door->listener))
            listener_close(door->listener);
        door->listener = NULL;
        door_sweep(door);
    }
}

void shared_free(struct shared *shared)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (shared->commons[i])
            protocols[i]->free_commons(shared->commons[i]);
        free(shared->commons[i]);
    }
}
