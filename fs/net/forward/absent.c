/* absent.c: forward.h in a build that has no libcurl. */
#include "fs/net/forward/forward.h"
#include "store/base/cleanup.h"

struct forward {
    struct service *service;
};

int forward_start(struct service *service, struct forward **out,
                  struct error *err)
{
    AUTO_FREE struct forward *forward = malloc(sizeof *forward);

    if (!forward)
        return error_no_memory(err);
    forward->service = service;
    if (forward_reconfigure(forward, err) < 0)
        return error_result(err);
    *out = TAKE(forward);
    return 0;
}

int forward_reconfigure(struct forward *forward, struct error *err)
{
    AUTO(config_releasep)
    const struct config *config = service_config(forward->service);

    if (config->forward.url)
        return error_set(err, ENOTSUP,
                         "forward: this rrdfs was built without libcurl; "
                         "remove the url, or build with -Dforward=enabled");
    return 0;
}

void forward_observe(struct forward *forward, const struct store_event *event)
{
    (void)forward;
    (void)event;
}

void forward_stop(struct forward *forward)
{
    free(forward);
}
