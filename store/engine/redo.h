/* redo.h: applying the journal's creations and samples to the metrics. */
#pragma once

#include "store/disk/replay.h"
#include "store/engine/metric.h"

/* The tree is final by now. Records of metrics that are gone are passed over.
 */
int redo_metrics(struct store *store, struct replay *replay, struct error *err);
