#include "fs/daemon/daemon.h"

#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/daemon/mountpoint.h"
#include "fs/files/files.h"
#include "fs/graph/graph.h"
#include "fs/mount/loop.h"
#include "fs/mount/read/follow.h"
#include "fs/net/forward/forward.h"
#include "fs/net/server.h"
#include "store/base/cleanup.h"

/* An unmount returns before its daemon has let the store go. */
#define LOCK_PATIENCE SECONDS(60)
#define LOCK_RETRY_USEC 10000

struct daemon {
    struct options *options;
    struct service service;
    struct mount mount;
    struct io *io;
    struct forward *forward;
    struct server *server;
    int signal_fd;
};

static void observe(void *context, const struct store_event *event)
{
    struct daemon *daemon = context;

    followers_observe(&daemon->mount, event);
    if (daemon->forward)
        forward_observe(daemon->forward, event);
}

static void report(void *context, const char *line)
{
    (void)context;
    log_warning("%s", line);
}

PRINTF_LIKE(2, 0)
static void report_fuse(enum fuse_log_level level, const char *format,
                        va_list arguments)
{
    char line[512];

    vsnprintf(line, sizeof line, format, arguments);
    line[strcspn(line, "\n")] = '\0';
    if (level == FUSE_LOG_DEBUG)
        fprintf(stderr, "%s\n", line);
    else
        log_warning("%s", line);
}

static int lock_store(struct daemon *daemon, struct error *err)
{
    const struct options *options = daemon->options;
    const usec began = mount_uptime();
    bool told = false;

    for (;;) {
        if (mountpoint_check(options->mountpoint, options->store, err) < 0)
            return error_result(err);

        const int result =
            io_posix_open(options->store, true, &daemon->io, err);
        const usec waited = mount_uptime() - began;

        if (result != -EBUSY || waited > LOCK_PATIENCE)
            return result;
        if (waited > SECONDS(2) && !told) {
            log_info("waiting for another process to close %s", options->store);
            told = true;
        }
        usleep(LOCK_RETRY_USEC);
    }
}

/* Threads inherit the mask, so these arrive through the descriptor alone. */
static int catch_signals(struct daemon *daemon, struct error *err)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    daemon->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return daemon->signal_fd < 0 ? error_system(err, errno, "signalfd") : 0;
}

static int start(struct daemon *daemon, struct error *err)
{
    struct service *service = &daemon->service;
    const struct store_options store_options = {
        .settings = daemon->mount.config->store,
        .reserved_names = files_reserved_names(),
        .alias_suffix = RRD_SUFFIX,
        .observe = observe,
        .report = report,
        .context = daemon,
    };

    if (lock_store(daemon, err) < 0 || catch_signals(daemon, err) < 0)
        return error_result(err);
    if (store_open(daemon->io, &store_options, &service->store, err) < 0)
        return error_wrap(err, "%s", service->store_path);
    if (forward_start(service, &daemon->forward, err) < 0 ||
        server_start(service, &daemon->server, err) < 0 ||
        mountpoint_clear(service->mount_path, service->store_path, err) < 0)
        return error_result(err);
    return mount_attach(&daemon->mount, buf_string(&daemon->options->fuse),
                        err);
}

static int follow_config(struct daemon *daemon, const struct config *config,
                         struct error *err)
{
    service_reconfigure(&daemon->service, config);
    if (forward_reconfigure(daemon->forward, err) < 0)
        return error_result(err);
    return server_reconfigure(daemon->server, err);
}

/* All of the new configuration, or none of it. */
static int reload(struct daemon *daemon, struct error *err)
{
    AUTO(config_releasep) const struct config *config = NULL;
    struct error undo;

    if (config_load(daemon->options->config, &config, err) < 0)
        return error_result(err);
    if (follow_config(daemon, config, err) < 0) {
        if (follow_config(daemon, daemon->mount.config, &undo) < 0)
            log_error("%s", undo.text);
        return error_result(err);
    }
    mount_reconfigure(&daemon->mount);
    return 0;
}

/* Returns whether the signal asks for the end. */
static bool take_signal(struct daemon *daemon)
{
    struct signalfd_siginfo info;
    struct error err;

    if (read(daemon->signal_fd, &info, sizeof info) != sizeof info)
        return false;
    if (info.ssi_signo != SIGHUP)
        return true;
    if (reload(daemon, &err) == 0) {
        log_info("reloaded the configuration");
        return false;
    }
    error_prefix(&err, "the old configuration stays in force");
    log_error("%s", err.text);
    refusals_add(&daemon->service, &(struct refusal){ .uid = geteuid(),
                                                      .file = "config.yaml",
                                                      .cause = err.text });
    return false;
}

static int serve(struct daemon *daemon, void (*ready)(void *context),
                 void *context, struct error *err)
{
    for (;;) {
        const int event = mount_serve(&daemon->mount, daemon->signal_fd);

        if (event < 0)
            return error_system(err, -event, "read /dev/fuse");
        if (event == LOOP_ANSWERING) {
            ready(context);
            log_info("mounted %s on %s", daemon->service.store_path,
                     daemon->service.mount_path);
        } else if (event == LOOP_UNMOUNTED || take_signal(daemon)) {
            return 0;
        }
    }
}

/* Stops whatever has started, each part before those that it uses. */
static int stop(struct daemon *daemon, struct error *err)
{
    struct store *store = daemon->service.store;

    mount_detach(&daemon->mount);
    server_stop(daemon->server);
    mount_destroy(&daemon->mount);
    forward_stop(TAKE(daemon->forward));

    const int result = store ? store_close(store, err) : 0;

    io_posix_close(daemon->io);
    service_destroy(&daemon->service);
    graph_release_fonts();
    if (daemon->signal_fd >= 0)
        close(daemon->signal_fd);
    return result;
}

int daemon_run(struct options *options, void (*ready)(void *context),
               void *context, struct error *err)
{
    AUTO(config_releasep) const struct config *config = NULL;
    struct daemon daemon = { .options = options, .signal_fd = -1 };
    struct error closing;

    if (config_load(options->config, &config, err) < 0 ||
        service_init(&daemon.service, config, err) < 0)
        return error_result(err);
    daemon.service.reserved_names = files_reserved_names();
    daemon.service.store_path = options->store;
    daemon.service.mount_path = options->mountpoint;
    fuse_set_log_func(report_fuse);
    tzset(); /* before any thread asks for the local time */

    const bool failed = mount_init(&daemon.mount, &daemon.service, err) < 0 ||
                        start(&daemon, err) < 0 ||
                        serve(&daemon, ready, context, err) < 0;

    if (stop(&daemon, &closing) < 0 && !failed) {
        *err = closing;
        return error_wrap(err, "close %s", options->store);
    }
    if (failed)
        return error_result(err);
    log_info("closed %s", options->store);
    return 0;
}
