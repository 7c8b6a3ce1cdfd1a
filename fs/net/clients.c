/* A client is in one of three places: in the epoll set waiting to read, in it
 * waiting to write, or away with a pool. While it is away its socket is out of
 * the set and the loop leaves its conversation alone, so nothing needs a lock.
 *
 * Nothing is read from a client until all of its replies are sent. One that
 * never reads thus holds one reply, and delays only itself. A *hoarder* holds a
 * large one; when those pass a budget, the longest stalled is cut off. */
#include "fs/net/clients.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/net/doors.h"
#include "fs/net/identity.h"
#include "store/base/cleanup.h"

enum {
    MAX_CLIENTS = 4096,
    SPARE_DESCRIPTORS = 8, /* the store must still be able to open its files */
    READ_BYTES = 64 << 10,
    LARGE_REPLY = 2 * SMALL_REPLY,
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
    bool dismissed;

    struct conversation *conversation;
    enum need need;
    size_t sent; /* of conversation->out */
    bool deaf;   /* it hung up; what it had sent is still carried out */
};

struct clients {
    struct service *service;
    int epoll;
    struct pool workers, syncer;

    LIST_HEAD(, client) all;
    size_t count;
    int descriptor_limit;

    TAILQ_HEAD(, client) hoarders; /* the longest stalled first */
    size_t hoarder_count;
    uint64_t hoarded;

    char input[READ_BYTES];
};

static const struct protocol *protocol_of(const struct client *client)
{
    return client->conversation->door->protocol;
}

/* ---- Away from the loop ---- */

static void run_slow_request(struct job *job)
{
    struct client *client = job->owner;

    client->need = protocol_of(client)->work(client->conversation);
}

/* The replies were written in hope: none may leave if the sync failed. */
static void mark_settled(struct client *client, const struct error *failure)
{
    struct conversation *conversation = client->conversation;

    conversation->unsettled = false;
    if (failure) {
        buf_clear(&conversation->out);
        buf_printf(&conversation->out, "%s%s\n", protocol_of(client)->failure,
                   failure->text);
        client->need = NEEDS_CLOSING;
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
    struct buf *out = &client->conversation->out;

    stop_hoarding(client);
    if (out->capacity > SMALL_REPLY)
        buf_free(out);
    buf_clear(out);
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
    client->hoard = client->conversation->out.size;
    TAILQ_INSERT_TAIL(&clients->hoarders, client, hoard_link);
    clients->hoarder_count++;
    clients->hoarded += client->hoard;

    while (clients->hoarded > HOARD_BUDGET &&
           clients->hoarder_count > HOARDERS_SPARED) {
        struct client *stalled = TAILQ_FIRST(&clients->hoarders);

        log_warning("%s: cut off a client of user %u that was not "
                    "reading its reply",
                    protocol_of(stalled)->name,
                    stalled->conversation->who->uid);
        drop_output(stalled);
        dismiss(stalled);
    }
}

/* False if some must wait for room in the socket. */
static bool send_output(struct client *client)
{
    const struct buf *out = &client->conversation->out;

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
    struct conversation *conversation = client->conversation;

    /* To close over unread input resets the connection, reply and all. */
    recv(client->socket, clients->input, sizeof clients->input, 0);
    watch(client, 0);
    close(client->socket);
    stop_hoarding(client);
    LIST_REMOVE(client, link);
    clients->count--;
    protocol_of(client)->end(conversation);
    conversation->door->clients--;
    door_sweep(conversation->door);
    buf_free(&conversation->out);
    free(conversation->who);
    free(conversation);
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
    client->need = protocol_of(client)->feed(client->conversation,
                                             client->clients->input, size);
}

/* Goes on until the client must wait for something. False if it is over. */
static bool advance(struct client *client)
{
    const struct conversation *conversation = client->conversation;

    while (!client->dismissed) {
        if (conversation->unsettled && !settle_at_once(client))
            return send_away(client, &client->clients->syncer, settle_together);
        if (!send_output(client))
            return watch(client, EPOLLOUT);
        switch (client->need) {
        case NEEDS_INPUT:
            return watch(client, EPOLLIN);
        case NEEDS_WORKER:
            return send_away(client, &client->clients->workers,
                             run_slow_request);
        case NEEDS_ROOM:
            feed(client, 0);
            break;
        case NEEDS_CLOSING:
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
        client->need = NEEDS_CLOSING;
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

static void turn_away(const struct clients *clients, int socket,
                      const struct protocol *protocol)
{
    log_warning("%s: turned a client away, with %zu connected", protocol->name,
                clients->count);
    dprintf(socket, "%sToo many connections.\n", protocol->failure);
    close(socket);
}

void clients_admit(struct clients *clients, int socket, struct door *door)
{
    AUTO_FREE struct credentials *who =
        door->who ? identity_copy(door->who) : identity_of_peer(socket);
    AUTO_FREE struct conversation *conversation =
        calloc(1, door->protocol->conversation_size);
    struct client *client = who && conversation && has_room(clients, socket)
                                ? malloc(sizeof *client)
                                : NULL;

    if (!client) {
        turn_away(clients, socket, door->protocol);
        return;
    }
    *conversation = (struct conversation){ .door = door, .who = TAKE(who) };
    *client = (struct client){ .clients = clients,
                               .socket = socket,
                               .conversation = TAKE(conversation) };
    LIST_INSERT_HEAD(&clients->all, client, link);
    clients->count++;
    door->clients++;
    door->protocol->begin(client->conversation);
    client_ready(client);
}

void clients_dismiss(struct clients *clients, const struct door *door)
{
    for (struct client *client = LIST_FIRST(&clients->all); client;
         client = LIST_NEXT(client, link))
        if (client->conversation->door == door)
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
    pool_init(&clients->workers, "net-worker", WORKERS, mailbox);
    pool_init(&clients->syncer, "net-syncer", 1, mailbox);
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
    free(clients);
}
