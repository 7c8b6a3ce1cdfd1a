/* stream.h: the protocols that are lines for a stream of .rrdfs, which is the
 * one that has the door's name. Nothing is ever sent back. */
#pragma once

#include "fs/ingest/intake.h"
#include "fs/net/protocol.h"

extern const struct protocol stream_protocol;

/* What the door grants a client who writes to a stream of this kind. */
struct intake_plan stream_plan(const struct conversation *conversation,
                               enum intake_kind kind);
