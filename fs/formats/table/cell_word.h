/* cell_word.h: the words with which people say what a column or a row is.
 *
 * Case, marks and whatever follows a bracket do not count: "Time (UTC)". */
#pragma once

#include "store/base/span.h"

bool cell_names_time(struct span cell);
bool cell_names_notes(struct span cell);
bool cell_names_totals(struct span cell);
