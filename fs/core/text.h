/* text.h: any bytes, made safe to show. */
#pragma once

#include <stdint.h>

#include "store/base/buf.h"

/* The length of the valid UTF-8 sequence that starts the text, and its code
 * point; 0 if there is none. */
size_t text_utf8(const char *text, size_t length, uint32_t *code_point);

/* Adds valid UTF-8 that is one line and moves no terminal: control characters
 * and stray bytes become \xNN. */
void text_printable(struct buf *out, const char *text, size_t length);
