/* http.h: the mount's files and streams over HTTP. */
#pragma once

#include "fs/net/protocol.h"

extern const struct protocol http_protocol;
