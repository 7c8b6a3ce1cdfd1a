/* sender.h: the thread that empties the queue into the remote. */
#pragma once

#include "fs/core/service.h"
#include "fs/net/forward/queue.h"
#include "fs/net/forward/remote.h"

struct sender;

/* It idles until it is given a remote. The caller keeps the queue, and has
 * SIGPIPE ignored. */
int sender_start(struct service *service, struct queue *queue,
                 struct sender **out, struct error *err);

/* Hands over the remote for all later requests; NULL pauses. Never waits. */
void sender_use(struct sender *sender, struct remote *remote);

/* Says that the queue was added to. Cheap unless the sender sleeps. */
void sender_wake(struct sender *sender);

/* Sends what it can in about a second; the rest stays queued. Takes NULL. */
void sender_stop(struct sender *sender);
