/* output.h: what the renderers of long files share. They take room for a line
 * with buf_room(), write through a pointer, and then say where they stopped. */
#pragma once

#include <stdint.h>

#include "store/base/buf.h"

/* Copies a string literal, without its NUL, and yields the end. */
#define WRITE_TEXT(at, literal)                                                \
    ((char *)memcpy(at, "" literal, sizeof(literal) - 1) + sizeof(literal) - 1)

static inline void output_stop_at(struct buf *out, const char *end)
{
    out->size = (size_t)(end - out->data);
}

/* EFBIG if even `least` more bytes would pass the buffer's limit. */
int output_check_size(const struct buf *out, uint64_t least, struct error *err);

/* The same, and then makes room for `most` in one allocation. Pages that stay
 * unwritten cost nothing. */
int output_reserve(struct buf *out, uint64_t least, uint64_t most,
                   struct error *err);

/* For reserved room that will mostly be filled: gets its pages in one system
 * call. A fault for each takes about as long as writing a dump does. */
void output_prefault(const struct buf *out);

void output_number(struct buf *out, double x);
