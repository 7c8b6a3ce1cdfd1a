/* A client is in one of three places: in the epoll set waiting to read, in it
 * waiting to write, or away with a pool. While it is away its socket is out of
 * the set and the loop leaves its session alone, so nothing needs a lock.
 *
 * Nothing is read from a client until all of its replies are sent. One that
 * never reads thus holds one reply, and delays only itself. A *hoarder* holds a
 * large one; when those pass a budget, the longest stalled is cut off. */
#include "fs/net/clients.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/net/rrdcached/session.h"
#include "store/base/cleanup.h"

enum {
    MAX_CLIENTS = 4096,
    SPARE_DESCRIPTORS = 8, /* the store must still be able to open its files */
    READ_BYTES = 64 << 10,
    LARGE_REPLY = 2 * SESSION_PAUSE_AT,
    HOARD_BUDGET = 32 << 20,
    WORKERS = 4,
    HOARDERS_SPARED = WORKERS,
};

struct client {
    struct job job;
    struct clients *clients;
    LIST_ENTRY(client) link;
    TAILQ_ENTRY(client) hoard_link;
    size_t hoard; /* bytes counted against the budget; 0 if not on the list */

    int socket;
    uint32_t events; /* that epoll watches for; 0 while away */
    unsigned door;
    uint32_t allowed;
    bool dismissed;
    struct credentials *who;

    struct session session;
    enum session_need need;
    size_t sent; /* of session.out */
    bool deaf;   /* it hung up; what it had sent is still carried out */
};

struct clients {
    struct service *service;
    int epoll;
    struct pool workers, syncer;
    struct commons commons;

    LIST_HEAD(, client) all;
    size_t count;
    int descriptor_limit;

    TAILQ_HEAD(, client) hoarders; /* the longest stalled first */
    size_t hoarder_count;
    uint64_t hoarded;

    char input[READ_BYTES];
};

/* ---- Away from the loop ---- */

static void run_slow_request(struct job *job)
{
    struct client *client = job->owner;

    session_work(&client->session);
    client->need = SESSION_NEEDS_ROOM;
}

/* The replies were written in hope: none may leave if the sync failed. */
static void mark_settled(struct client *client, const struct error *failure)
{
    struct session *session = &client->session;

    session->unsettled = false;
    if (failure) {
        buf_clear(&session->out);
        buf_printf(&session->out, "-1 %s\n", failure->text);
        client->need = SESSION_ENDED;
    }
}

/* One sync serves all who were waiting when it began. */
static void settle_together(struct job *job)
{
    const struct client *first = job->owner;
    struct error err;
    const bool failed = store_settle(first->clients->service->store, &err) < 0;

    for (; job; job = STAILQ_NEXT(job, link))
        mark_settled(job->owner, failed ? &err : NULL);
}

/* ---- Replies that wait ---- */

static void stop_hoarding(struct client *client)
{
    struct clients *clients = client->clients;

    if (!client->hoard)
        return;
    TAILQ_REMOVE(&clients->hoarders, client, hoard_link);
    clients->hoarder_count--;
    clients->hoarded -= client->hoard;
    client->hoard = 0;
}

static void drop_output(struct client *client)
{
    struct buf *out = &client->session.out;

    stop_hoarding(client);
    if (out->capacity > SESSION_PAUSE_AT)
        buf_free(out);
    buf_clear(out);
    out->limit = SESSION_MAX_REPLY;
    client->sent = 0;
}

/* It is freed at its own next event, which shutdown() brings about: the loop
 * may be holding one for it right now. */
static void dismiss(struct client *client)
{
    client->dismissed = true;
    shutdown(client->socket, SHUT_RDWR);
}

static void start_hoarding(struct client *client)
{
    struct clients *clients = client->clients;

    stop_hoarding(client);
    client->hoard = client->session.out.size;
    TAILQ_INSERT_TAIL(&clients->hoarders, client, hoard_link);
    clients->hoarder_count++;
    clients->hoarded += client->hoard;

    while (clients->hoarded > HOARD_BUDGET &&
           clients->hoarder_count > HOARDERS_SPARED) {
        struct client *stalled = TAILQ_FIRST(&clients->hoarders);

        log_warning("rrdcached: cut off a client of user %u that was not "
                    "reading its reply",
                    stalled->who->uid);
        drop_output(stalled);
        dismiss(stalled);
    }
}

/* False if some must wait for room in the socket. */
static bool send_output(struct client *client)
{
    const struct buf *out = &client->session.out;

    while (client->sent < out->size && !client->deaf) {
        const ssize_t sent = send(client->socket, out->data + client->sent,
                                  out->size - client->sent, MSG_NOSIGNAL);

        if (sent >= 0) {
            client->sent += (size_t)sent;
        } else if (errno == EAGAIN) {
            if (out->size > LARGE_REPLY)
                start_hoarding(client);
            return false;
        } else if (errno != EINTR) {
            client->deaf = true;
        }
    }
    drop_output(client);
    return true;
}

/* ---- On the loop ---- */

static bool watch(struct client *client, uint32_t events)
{
    struct epoll_event event = { .events = events, .data.ptr = client };
    const uint32_t before = client->events;
    const int operation = !events  ? EPOLL_CTL_DEL
                          : before ? EPOLL_CTL_MOD
                                   : EPOLL_CTL_ADD;

    client->events = events;
    return events == before || epoll_ctl(client->clients->epoll, operation,
                                         client->socket, &event) == 0;
}

static void client_free(struct client *client)
{
    struct clients *clients = client->clients;

    /* To close over unread input resets the connection, reply and all. */
    recv(client->socket, clients->input, sizeof clients->input, 0);
    watch(client, 0);
    close(client->socket);
    stop_hoarding(client);
    LIST_REMOVE(client, link);
    clients->count--;
    session_destroy(&client->session);
    free(client->who);
    free(client);
}

static void come_back(struct job *job)
{
    client_ready(job->owner);
}

static bool send_away(struct client *client, struct pool *pool,
                      void (*run)(struct job *))
{
    if (!watch(client, 0))
        return false;
    client->job =
        (struct job){ .owner = client, .run = run, .finish = come_back };
    pool_add(pool, &client->job);
    return true;
}

/* False if that would mean waiting for the disk. */
static bool settle_at_once(struct client *client)
{
    struct service *service = client->clients->service;
    AUTO(config_releasep) const struct config *config = service_config(service);
    struct error err;

    if (config->store.sync == 0)
        return false;
    mark_settled(client, store_settle(service->store, &err) < 0 ? &err : NULL);
    return true;
}

static void feed(struct client *client, size_t size)
{
    client->session.allowed = client->allowed;
    client->need = session_feed(&client->session, client->clients->input, size);
}

/* Goes on until the client must wait for something. False if it is over. */
static bool advance(struct client *client)
{
    const struct session *session = &client->session;

    while (!client->dismissed) {
        if (session->out.size && session->unsettled && !settle_at_once(client))
            return send_away(client, &client->clients->syncer, settle_together);
        if (!send_output(client))
            return watch(client, EPOLLOUT);
        switch (client->need) {
        case SESSION_NEEDS_INPUT:
            return watch(client, EPOLLIN);
        case SESSION_NEEDS_WORKER:
            return send_away(client, &client->clients->workers,
                             run_slow_request);
        case SESSION_NEEDS_ROOM:
            feed(client, 0);
            break;
        case SESSION_ENDED:
            return false;
        }
    }
    return false;
}

/* One read for each event, so that a flood takes turns with the others. */
static void receive(struct client *client)
{
    const ssize_t size =
        recv(client->socket, client->clients->input, READ_BYTES, 0);

    if (size > 0)
        feed(client, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        client->need = SESSION_ENDED;
}

void client_ready(struct client *client)
{
    if (client->events == EPOLLIN && !client->dismissed)
        receive(client);
    if (!advance(client))
        client_free(client);
}

/* Descriptors are given out lowest first, so a high one means few are left. */
static bool has_room(const struct clients *clients, int socket)
{
    return clients->count < MAX_CLIENTS &&
           socket < clients->descriptor_limit - SPARE_DESCRIPTORS;
}

void clients_admit(struct clients *clients, int socket, unsigned door,
                   struct credentials *who, uint32_t allowed)
{
    static const char refusal[] = "-1 Too many connections.\n";
    struct client *client =
        who && has_room(clients, socket) ? malloc(sizeof *client) : NULL;

    if (!client) {
        log_warning("rrdcached: turned a client away, with %zu connected",
                    clients->count);
        send(socket, refusal, strlen(refusal), MSG_NOSIGNAL);
        close(socket);
        free(who);
        return;
    }
    *client = (struct client){ .clients = clients,
                               .socket = socket,
                               .door = door,
                               .allowed = allowed,
                               .who = who };
    session_init(&client->session, clients->service, &clients->commons, who,
                 allowed);
    LIST_INSERT_HEAD(&clients->all, client, link);
    clients->count++;
    clients->service->tallies.rrdcached_connections++;
    if (!watch(client, EPOLLIN))
        client_free(client);
}

void clients_allow(struct clients *clients, unsigned door, uint32_t allowed)
{
    for (struct client *client = LIST_FIRST(&clients->all); client;
         client = LIST_NEXT(client, link))
        if (client->door == door)
            client->allowed = allowed;
}

void clients_dismiss(struct clients *clients, unsigned door)
{
    for (struct client *client = LIST_FIRST(&clients->all); client;
         client = LIST_NEXT(client, link))
        if (client->door == door)
            dismiss(client);
}

/* The usual soft limit is there for select(), which nothing here uses. */
static int raise_descriptor_limit(void)
{
    const rlim_t wanted = (rlim_t)2 * MAX_CLIENTS;
    struct rlimit limit = { 0 };

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = limit.rlim_max < wanted ? limit.rlim_max : wanted;
        setrlimit(RLIMIT_NOFILE, &limit);
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    return limit.rlim_cur < INT32_MAX ? (int)limit.rlim_cur : INT32_MAX;
}

struct clients *clients_new(struct service *service, int epoll,
                            struct mailbox *mailbox)
{
    struct clients *clients = calloc(1, sizeof *clients);

    if (!clients)
        return NULL;
    clients->service = service;
    clients->epoll = epoll;
    clients->descriptor_limit = raise_descriptor_limit();
    TAILQ_INIT(&clients->hoarders);
    pool_init(&clients->workers, "rrdcached", WORKERS, mailbox);
    pool_init(&clients->syncer, "rrdcached", 1, mailbox);
    clients->syncer.in_groups = true;
    return clients;
}

void clients_free(struct clients *clients)
{
    if (!clients)
        return;
    pool_destroy(&clients->workers);
    pool_destroy(&clients->syncer);
    for (struct client *client = LIST_FIRST(&clients->all), *next; client;
         client = next) {
        next = LIST_NEXT(client, link);
        client_free(client);
    }
    path_cache_clear(&clients->commons.paths);
    free(clients);
}
