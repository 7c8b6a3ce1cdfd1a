/* One thread waits on every socket, and answers quick requests itself. It holds
 * `lock` except while it waits, which is when a reload gets its turn. */
#include "fs/net/server.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/net/clients.h"
#include "fs/net/identity.h"
#include "fs/net/listener.h"
#include "fs/net/rrdcached/command.h"
#include "store/base/cleanup.h"

enum {
    DOOR_UNIX,
    DOOR_TCP,
    DOORS,
};

enum {
    EVENTS_AT_ONCE = 64,
    REST_MILLISECONDS = 100,
};

/* A way in, and what it grants. */
struct door {
    struct listener *listener; /* NULL: shut */
    struct credentials *who;   /* NULL: each client's own */
    uint32_t allowed;
};

struct rrdcached {
    struct service *service;
    int epoll;
    struct mailbox mailbox;
    pthread_t thread;
    bool running;

    pthread_mutex_t lock;
    struct door doors[DOORS];
    struct clients *clients;
    bool resting; /* accept() lacked a descriptor, so the doors are unwatched */
    bool stopping;
};

/* ---- The loop ---- */

static int watch_door(struct rrdcached *server, unsigned door,
                      const struct listener *listener, int operation,
                      uint32_t events)
{
    struct epoll_event event = { .events = events,
                                 .data.ptr = &server->doors[door] };

    return listener ? epoll_ctl(server->epoll, operation, listener->fd, &event)
                    : 0;
}

static void set_resting(struct rrdcached *server, bool resting)
{
    server->resting = resting;
    for (unsigned i = 0; i < DOORS; i++)
        watch_door(server, i, server->doors[i].listener, EPOLL_CTL_MOD,
                   resting ? 0 : EPOLLIN);
}

static void accept_client(struct rrdcached *server, unsigned index)
{
    const struct door *door = &server->doors[index];

    if (!door->listener)
        return;

    const int socket =
        accept4(door->listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (socket >= 0) {
        clients_admit(server->clients, socket, index,
                      door->who ? identity_copy(door->who)
                                : identity_of_peer(socket),
                      door->allowed);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
               errno == ENOBUFS) {
        log_warning("rrdcached: cannot take a client: %s", strerror(errno));
        set_resting(server, true);
    }
}

static void dispatch(struct rrdcached *server, void *source)
{
    eventfd_t rings;

    if (source == &server->doors[DOOR_UNIX]) {
        accept_client(server, DOOR_UNIX);
    } else if (source == &server->doors[DOOR_TCP]) {
        accept_client(server, DOOR_TCP);
    } else if (source == &server->mailbox) {
        eventfd_read(server->mailbox.event_fd, &rings);
        for (struct job *job; (job = mailbox_take(&server->mailbox));)
            job->finish(job);
    } else {
        client_ready(source);
    }
}

static void *loop(void *argument)
{
    struct rrdcached *server = argument;
    struct epoll_event events[EVENTS_AT_ONCE];

    pthread_mutex_lock(&server->lock);
    while (!server->stopping) {
        const int timeout = server->resting ? REST_MILLISECONDS : -1;

        pthread_mutex_unlock(&server->lock);
        const int count =
            epoll_wait(server->epoll, events, EVENTS_AT_ONCE, timeout);
        pthread_mutex_lock(&server->lock);

        if (server->resting)
            set_resting(server, false);
        for (int i = 0; i < count; i++)
            dispatch(server, events[i].data.ptr);
    }
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

/* ---- Following the configuration ---- */

/* Frees what `door` does not share with `other`. */
static void door_discard(struct door *door, const struct door *other)
{
    if (door->listener != other->listener)
        listener_close(door->listener);
    free(door->who);
}

static bool listens_on(const struct door *door, const char *address)
{
    return door->listener && strcmp(door->listener->address, address) == 0;
}

static int plan_unix(const struct rrdcached *server,
                     const struct rrdcached_config *config, struct door *next,
                     struct error *err)
{
    const struct door *door = &server->doors[DOOR_UNIX];

    if (command_set(config->allow, &next->allowed, err) < 0)
        return error_result(err);
    if (!listens_on(door, config->listen))
        return listener_open_unix(config, server->service->mount_path,
                                  &next->listener, err);
    next->listener = door->listener;
    return listener_set_rights(next->listener, config, err);
}

static int plan_tcp(const struct rrdcached *server,
                    const struct rrdcached_config *config, struct door *next,
                    struct error *err)
{
    const struct door *door = &server->doors[DOOR_TCP];

    if (!config->tcp_allow)
        return error_set(err, EINVAL, "list its commands in tcp_allow");
    if (command_set(config->tcp_allow, &next->allowed, err) < 0 ||
        identity_of_user(config->tcp_user, &next->who, err) < 0)
        return error_result(err);
    if (!listens_on(door, config->tcp))
        return listener_open_tcp(config->tcp, &next->listener, err);
    next->listener = door->listener;
    return 0;
}

/* Opens what is new beside what is in use, so that a failure costs nothing. */
static int plan_doors(struct rrdcached *server,
                      const struct rrdcached_config *config, struct door *next,
                      struct error *err)
{
    if (config->tcp && plan_tcp(server, config, &next[DOOR_TCP], err) < 0)
        return error_wrap(err, "rrdcached on TCP %s", config->tcp);
    if (config->listen && plan_unix(server, config, &next[DOOR_UNIX], err) < 0)
        return error_wrap(err, "rrdcached on %s", config->listen);
    for (unsigned i = 0; i < DOORS; i++)
        if (next[i].listener != server->doors[i].listener &&
            watch_door(server, i, next[i].listener, EPOLL_CTL_ADD, EPOLLIN) < 0)
            return error_system(err, errno, "rrdcached: watch a socket");
    return 0;
}

/* Clients stay only while the door that let them in grants the same user. */
static void replace_door(struct rrdcached *server, unsigned index,
                         const struct door *next)
{
    struct door *door = &server->doors[index];

    if (door->listener != next->listener ||
        (door->who && next->who && !identity_equal(door->who, next->who)))
        clients_dismiss(server->clients, index);
    clients_allow(server->clients, index, next->allowed);
    door_discard(door, next);
    *door = *next;
}

static int configure(struct rrdcached *server,
                     const struct rrdcached_config *config, struct error *err)
{
    struct door next[DOORS] = { 0 };
    const int result = plan_doors(server, config, next, err);

    pthread_mutex_lock(&server->lock);
    for (unsigned i = 0; i < DOORS; i++)
        if (result == 0)
            replace_door(server, i, &next[i]);
        else
            door_discard(&next[i], &server->doors[i]);
    pthread_mutex_unlock(&server->lock);
    return result;
}

/* ---- Starting and stopping ---- */

static int run(struct rrdcached *server, struct error *err)
{
    struct epoll_event event = { .events = EPOLLIN,
                                 .data.ptr = &server->mailbox };

    server->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (mailbox_init(&server->mailbox, err) < 0)
        return error_result(err);
    if (server->epoll < 0 || epoll_ctl(server->epoll, EPOLL_CTL_ADD,
                                       server->mailbox.event_fd, &event) < 0)
        return error_system(err, errno, "start rrdcached");
    server->clients =
        clients_new(server->service, server->epoll, &server->mailbox);
    server->running =
        server->clients &&
        thread_start(&server->thread, "rrdcached", loop, server) == 0;
    if (!server->running)
        return error_system(err, EAGAIN, "start rrdcached's threads");
    return 0;
}

int rrdcached_start(struct service *service, struct rrdcached **out,
                    struct error *err)
{
    *out = NULL;
    return rrdcached_reconfigure(service, out, err);
}

int rrdcached_reconfigure(struct service *service, struct rrdcached **server,
                          struct error *err)
{
    AUTO(config_releasep) const struct config *config = service_config(service);

    if (!config->rrdcached.listen && !config->rrdcached.tcp) {
        rrdcached_stop(TAKE(*server));
        return 0;
    }
    if (*server)
        return configure(*server, &config->rrdcached, err);

    struct rrdcached *made = calloc(1, sizeof *made);

    if (!made)
        return error_no_memory(err);
    made->service = service;
    pthread_mutex_init(&made->lock, NULL);
    if (run(made, err) < 0 || configure(made, &config->rrdcached, err) < 0) {
        rrdcached_stop(made);
        return error_result(err);
    }
    *server = made;
    return 0;
}

void rrdcached_stop(struct rrdcached *server)
{
    if (!server)
        return;
    if (server->running) {
        pthread_mutex_lock(&server->lock);
        server->stopping = true;
        pthread_mutex_unlock(&server->lock);
        eventfd_write(server->mailbox.event_fd, 1);
        pthread_join(server->thread, NULL);
    }
    for (unsigned i = 0; i < DOORS; i++)
        door_discard(&server->doors[i], &(struct door){ 0 });
    clients_free(server->clients);
    mailbox_destroy(&server->mailbox);
    if (server->epoll >= 0)
        close(server->epoll);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
