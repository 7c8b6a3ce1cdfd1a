/* rrdcached.h: the protocol of RRDtool's caching daemon. */
#pragma once

#include "fs/net/protocol.h"

extern const struct protocol rrdcached_protocol;
