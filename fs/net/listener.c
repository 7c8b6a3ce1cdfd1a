#include "fs/net/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "fs/core/resolve.h"
#include "fs/net/identity.h"
#include "fs/net/rrdcached/words.h"
#include "store/base/cleanup.h"

enum {
    STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC
};

static int listener_new(const char *address, int family, struct listener **out,
                        struct error *err)
{
    AUTO(listener_closep) struct listener *made = calloc(1, sizeof *made);

    if (!made)
        return error_no_memory(err);
    made->fd = socket(family, STREAM, 0);
    if (made->fd < 0)
        return error_system(err, errno, "make a socket");
    made->address = strdup(address);
    if (!made->address)
        return error_no_memory(err);
    *out = TAKE(made);
    return 0;
}

void listener_close(struct listener *listener)
{
    struct stat file;

    if (!listener)
        return;
    if (listener->path && lstat(listener->path, &file) == 0 &&
        file.st_dev == listener->device && file.st_ino == listener->inode)
        unlink(listener->path);
    if (listener->fd >= 0)
        close(listener->fd);
    free(listener->address);
    free(listener->path);
    free(listener);
}

static int clear_stale(const struct sockaddr_un *address, struct error *err)
{
    struct stat file;

    if (lstat(address->sun_path, &file) < 0)
        return 0;
    if (!S_ISSOCK(file.st_mode))
        return error_set(err, EEXIST,
                         "something that is not a socket has this name: "
                         "remove it, or choose another");

    const int probe = socket(AF_UNIX, STREAM, 0);

    if (probe < 0)
        return error_system(err, errno, "make a socket");

    const int code =
        connect(probe, (const struct sockaddr *)address, sizeof *address) == 0
            ? 0
            : errno;

    close(probe);
    if (code == 0 || code == EAGAIN)
        return error_set(err, EADDRINUSE,
                         "another daemon is listening there: stop it, or "
                         "choose another path");
    if (code != ECONNREFUSED)
        return error_system(err, code, "try the socket that is there");
    if (unlink(address->sun_path) < 0)
        return error_system(err, errno, "remove the dead socket");
    return 0;
}

/* /run is empty after each boot. If this fails, bind() says why. */
static void make_parent(struct sockaddr_un address)
{
    *strrchr(address.sun_path, '/') = '\0';
    if (mkdir(address.sun_path, 0755) == 0)
        chmod(address.sun_path, 0755);
}

int listener_set_rights(const struct listener *listener,
                        const struct rrdcached_config *config,
                        struct error *err)
{
    AUTO_FREE struct credentials *owner = NULL;
    gid_t group = getegid();

    if (identity_of_user(config->owner, &owner, err) < 0 ||
        (config->group && identity_find_group(config->group, &group, err) < 0))
        return error_result(err);
    if (lchown(listener->path, owner->uid, group) < 0)
        return error_system(err, errno, "set the socket's owner and group");
    if (fchmodat(AT_FDCWD, listener->path, config->mode, AT_SYMLINK_NOFOLLOW) <
        0)
        return error_system(err, errno, "set the socket's mode");
    return 0;
}

static int bind_unix(struct listener *listener,
                     const struct sockaddr_un *address, struct error *err)
{
    struct stat file;

    if (clear_stale(address, err) < 0)
        return error_result(err);
    make_parent(*address);
    if (bind(listener->fd, (const struct sockaddr *)address, sizeof *address) <
            0 ||
        lstat(address->sun_path, &file) < 0)
        return error_system(err, errno, "make the socket");
    listener->device = file.st_dev;
    listener->inode = file.st_ino;
    listener->path = strdup(address->sun_path);
    return listener->path ? 0 : error_no_memory(err);
}

int listener_open_unix(const struct rrdcached_config *config,
                       const char *mount_path, struct listener **out,
                       struct error *err)
{
    AUTO(listener_closep) struct listener *listener = NULL;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const char *path = config->listen;
    AUTO_FREE char *resolved = NULL;

    if (strncmp(path, "unix:", strlen("unix:")) == 0)
        path += strlen("unix:");
    if (path[0] != '/' || strlen(path) >= sizeof address.sun_path)
        return error_set(err, EINVAL,
                         "a socket needs an absolute path of at most %zu bytes",
                         sizeof address.sun_path - 1);
    if (resolve_path(path, mount_path, &resolved, err) == -EXDEV)
        return error_set(err, EINVAL,
                         "the socket cannot lie inside the mount: put it "
                         "under /run, for instance");
    memcpy(address.sun_path, path, strlen(path));

    /* Nobody can connect before listen(), so the rights are never too wide. */
    if (listener_new(config->listen, AF_UNIX, &listener, err) < 0 ||
        bind_unix(listener, &address, err) < 0 ||
        listener_set_rights(listener, config, err) < 0)
        return error_result(err);
    if (listen(listener->fd, SOMAXCONN) < 0)
        return error_system(err, errno, "listen");
    *out = TAKE(listener);
    return 0;
}

static int resolve(const char *address, struct addrinfo **out,
                   struct error *err)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM,
                                    .ai_flags = AI_NUMERICSERV };
    const char *colon = strrchr(address, ':');
    const char *start = address, *end = colon;
    const char *port = colon ? colon + 1 : address;
    int64_t number;

    /* getaddrinfo() would cut the number to 16 bits, or choose any for 0. */
    if (!word_integer(port, &number) || number < 1 || number > UINT16_MAX)
        return error_set(err, EINVAL,
                         "write PORT or HOST:PORT, with a port from 1 to %d",
                         UINT16_MAX);
    if (colon && *start == '[' && end[-1] == ']') {
        start++;
        end--;
    }

    AUTO_FREE char *host = colon && end > start
                               ? strndup(start, (size_t)(end - start))
                               : strdup("127.0.0.1");

    if (!host)
        return error_no_memory(err);

    const int code = getaddrinfo(host, port, &hints, out);

    return code ? error_set(err, EINVAL, "%s", gai_strerror(code)) : 0;
}

static int listen_tcp(int fd, const struct addrinfo *where, struct error *err)
{
    const int on = 1;

    /* Connections inherit these. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, where->ai_addr, where->ai_addrlen) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return error_system(err, errno, "listen");
    return 0;
}

int listener_open_tcp(const char *address, struct listener **out,
                      struct error *err)
{
    AUTO(listener_closep) struct listener *listener = NULL;
    struct addrinfo *where = NULL;

    if (resolve(address, &where, err) < 0)
        return error_result(err);

    int result = listener_new(address, where->ai_family, &listener, err);

    if (result == 0)
        result = listen_tcp(listener->fd, where, err);
    freeaddrinfo(where);
    if (result == 0)
        *out = TAKE(listener);
    return result;
}
