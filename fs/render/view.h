/* view.h: the answer to SQL, as CSV. */
#pragma once

#include "fs/query/view/view.h"

/* With a header. */
int view_csv(const struct answer *answer, const struct query *query,
             struct buf *out, struct error *err);

void view_csv_cell(const struct answer *answer, const struct query *query,
                   size_t row, uint32_t column, struct buf *out);
