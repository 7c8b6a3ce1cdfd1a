/* sheet_metric.h: the metric that a table makes, so that all of it is kept. */
#pragma once

#include "fs/formats/table/sheet.h"
#include "store/series/image.h"

/* Both take a sheet that has been read. The first gives a reference, and
 * a warning if most rows will be unknown. */
int sheet_metric_definition(const struct sheet *sheet,
                            const struct definition **out,
                            struct error *warning, struct error *err);
int sheet_metric_image(const struct sheet *sheet, struct image **out,
                       struct error *err);
