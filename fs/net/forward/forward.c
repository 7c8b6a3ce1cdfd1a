#include "fs/net/forward/forward.h"

#include "fs/core/resolve.h"
#include "fs/net/forward/sender.h"
#include "store/base/cleanup.h"

struct forward {
    struct service *service;

    /* Made when a URL is first configured, before `on` is set, and kept. */
    struct buf path;
    struct io *io;
    struct queue *queue;
    struct sender *sender;

    atomic_bool on;
    struct buf record; /* guarded by the store's lock */
};

static int prepare(struct forward *forward, struct error *err)
{
    buf_clear(&forward->path);
    buf_printf(&forward->path, "%s/forward", forward->service->store_path);

    const char *path = buf_string(&forward->path);

    if (buf_check(&forward->path, err) < 0)
        return error_result(err);
    if (!forward->io && io_posix_open_annex(path, &forward->io, err) < 0)
        return error_result(err);
    if (!forward->queue && queue_open(forward->io, forward->service->store_path,
                                      &forward->queue, err) < 0)
        return error_wrap(err, "open %s", path);
    return sender_start(forward->service, forward->queue, &forward->sender,
                        err);
}

/* To open a file in the mount, the daemon would wait for itself. */
static int check_files(const struct forward_config *config,
                       const char *mount_path, struct error *err)
{
    const char *const files[] = { config->bearer_token_file,
                                  config->password_file, config->ca_file };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = NULL;

        if (files[i] && resolve_path(files[i], mount_path, &path, err) < 0)
            return error_result(err);
    }
    return 0;
}

int forward_reconfigure(struct forward *forward, struct error *err)
{
    AUTO(config_releasep)
    const struct config *config = service_config(forward->service);
    struct remote *remote = NULL;

    if (config->forward.url) {
        if (check_files(&config->forward, forward->service->mount_path, err) <
                0 ||
            remote_open(config, &remote, err) < 0)
            return error_wrap(err, "forward");
        if (!forward->sender && prepare(forward, err) < 0) {
            remote_close(remote);
            return error_wrap(err, "forward");
        }
        queue_set_limit(forward->queue, config->forward.queue);
    }
    forward->on = remote != NULL;
    if (forward->sender)
        sender_use(forward->sender, remote);
    return 0;
}

int forward_start(struct service *service, struct forward **out,
                  struct error *err)
{
    struct forward *forward = calloc(1, sizeof *forward);

    if (!forward)
        return error_no_memory(err);
    forward->service = service;
    if (forward_reconfigure(forward, err) < 0) {
        forward_stop(forward);
        return error_result(err);
    }
    *out = forward;
    return 0;
}

/* A repeated sample is queued too: the daemon may have been killed after it
 * stored the first and before it queued it. The sender sends it once. */
void forward_observe(struct forward *forward, const struct store_event *event)
{
    /* A remote keeps one value for a time, and takes them only in order. */
    if (!atomic_load_explicit(&forward->on, memory_order_acquire) ||
        event->definition->has_events)
        return;
    record_begin(&forward->record);
    store_event_path(event, &forward->record);
    record_finish(&forward->record, event->definition, event->time,
                  event->inputs);
    queue_add(forward->queue, &forward->record, event->definition->input_count);
    sender_wake(forward->sender);
}

void forward_stop(struct forward *forward)
{
    if (!forward)
        return;
    sender_stop(forward->sender);
    queue_close(forward->queue);
    io_posix_close(forward->io);
    buf_free(&forward->record);
    buf_free(&forward->path);
    free(forward);
}
