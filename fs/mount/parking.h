/* parking.h: requests that must wait for a job.
 *
 * Such a request is *parked*: its bytes are kept, and handled afresh after each
 * job that ends, while all others go on being answered. Requests are numbered
 * as they arrive, and parked ones are resumed in that order. */
#pragma once

#include "fs/mount/mount.h"

/* Handles mount->request, which is new. */
void request_handle(struct mount *mount);

/* Takes the place of a reply. The handler must have changed nothing that it
 * would change again, and either some job must be under way or `resume_soon` be
 * set. */
void request_park(fuse_req_t req);

/* Handles each parked request again. */
void requests_resume(struct mount *mount);

/* Whether the request can change the store's directories without holding up the
 * loop. If not, a job is under way for it to be parked behind. */
bool request_store_is_ready(struct mount *mount);
