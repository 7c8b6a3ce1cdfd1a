/* request.h: who asks what of which directory. */
#pragma once

#include "fs/core/service.h"
#include "fs/query/query.h"

struct render_request {
    struct service *service;
    struct node *node;
    const struct query *query;     /* never NULL */
    const struct credentials *who; /* limits what directory-wide files hold */
    usec now;

    /* For SQL, which can name any metric and take long. Both may be NULL. */
    const struct node *within; /* it sees nothing outside this directory */
    const atomic_bool *stop;   /* it ends with EINTR once this is set */
};
