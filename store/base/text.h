/* text.h: any bytes, made safe to show. */
#pragma once

#include "store/base/buf.h"

/* Adds valid UTF-8 that is one line and moves no terminal: control characters
 * and stray bytes become \xNN. */
void text_printable(struct buf *out, const char *text, size_t length);
