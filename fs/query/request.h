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
};
