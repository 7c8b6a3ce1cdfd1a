/* xml_stream.h: XML in pieces of any size in, tags and their text out, in
 * constant memory. Entities are refused, and nothing is ever fetched. */
#pragma once

#include <stdbool.h>

#include "store/base/error.h"
#include "store/base/span.h"

/* A failure of any ends the stream, and gets "line N: " put before it. */
struct xml_handler {
    int (*open)(void *context, const char *tag, struct error *err);

    /* `text` is trimmed; an element has either text or elements. */
    int (*close)(void *context, const char *tag, struct span text,
                 struct error *err);

    /* <?target text?> */
    int (*instruction)(void *context, const char *target, struct span text,
                       struct error *err);
    void *context;
};

struct xml_stream;

/* NULL without memory. */
struct xml_stream *xml_stream_new(struct xml_handler handler);

int xml_stream_feed(struct xml_stream *stream, const char *data, size_t size,
                    struct error *err);

unsigned long xml_stream_line(const struct xml_stream *stream);

void xml_stream_free(struct xml_stream *stream); /* takes NULL */
