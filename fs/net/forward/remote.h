/* remote.h: one server, spoken to over HTTP. One thread at a time. */
#pragma once

#include "config/settings/config.h"

struct remote;

enum verdict {
    VERDICT_TAKEN,
    VERDICT_LATER,   /* no answer, 5xx, 429, or a redirection */
    VERDICT_FAULTED, /* 400 or 413: a part of it might be taken */
    VERDICT_REFUSED, /* any other 4xx */
};

struct reply {
    enum verdict verdict;
    usec retry_after; /* what the server asked for, or 0 */
    struct error why; /* unless taken; holds no secret */
};

/* Checks the URL and the files, but does not connect. Retains `config`. */
int remote_open(const struct config *config, struct remote **out,
                struct error *err);
void remote_close(struct remote *remote); /* takes NULL */

/* This host, as the server is to know it. */
const char *remote_instance(const struct remote *remote);

/* Gives up early once the monotonic clock has passed *deadline. */
void remote_post(struct remote *remote, const struct buf *body,
                 const _Atomic usec *deadline, struct reply *reply);
