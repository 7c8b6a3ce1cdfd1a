/* forward.h: sends every sample on by Prometheus remote write, through a
 * bounded queue in the store's `forward` directory. */
#pragma once

#include "fs/core/service.h"

struct forward;

/* Always gives a forwarder; it idles while the configuration names no URL. A
 * build without libcurl refuses a URL with ENOTSUP. */
int forward_start(struct service *service, struct forward **out,
                  struct error *err);

/* Follows a reloaded configuration. A failure leaves the old in force. */
int forward_reconfigure(struct forward *forward, struct error *err);

/* For store_options.observe. Once it returns, the sample survives a kill. */
void forward_observe(struct forward *forward, const struct store_event *event);

void forward_stop(struct forward *forward); /* takes NULL */
