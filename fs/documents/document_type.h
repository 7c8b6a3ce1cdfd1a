/* document_type.h: what document.c asks of each kind of document.
 *
 * A document takes effect at the last close, whose errors reach nobody. So
 * `judge` must foresee whatever `apply` could refuse. */
#pragma once

#include "fs/documents/destination.h"

struct document_type {
    const char *file;  /* its name in `errors` */
    int64_t max_bytes; /* of text */
    size_t size;       /* of `self`, which starts zeroed */

    /* Refuses only what no further text could mend. */
    int (*write)(void *self, struct destination *to, const char *data,
                 size_t size, struct error *err);

    /* For a file that is mapped into memory. `data` starts zeroed for a read.
     */
    int (*write_at)(void *self, struct destination *to, const char *data,
                    size_t size, uint64_t offset, struct error *err);
    int (*read_at)(void *self, struct destination *to, char *data, size_t size,
                   uint64_t offset, struct error *err);
    bool (*is_at_hand)(const void *self, size_t size, uint64_t offset);

    int (*judge)(void *self, struct destination *to, struct error *err);

    /* Follows a `judge` that succeeded, with no write in between. */
    int (*apply)(void *self, struct destination *to, struct error *err);
    void (*clear)(void *self);
};

extern const struct document_type definition_document;
extern const struct document_type dump_document;
extern const struct document_type archive_document;
extern const struct document_type rrd_edit_document;
extern const struct document_type sheet_document;
extern const struct document_type erase_document;
extern const struct document_type view_document;
