/* retally.h: rewrite.h, for metrics of events. Their rows merge exactly, so a
 * row is made from whole narrower ones, or else is lost. */
#pragma once

#include "store/history/rewrite.h"

/* A new image up to `until`, where either definition has events. */
int retally_transfer(const struct image *old,
                     const struct definition *definition, const int *origins,
                     usec until, struct image **out, bool *lossy,
                     struct error *err);

int retally_erase(struct image *image, const struct erasure *erasure,
                  bool *changed, struct error *err);
