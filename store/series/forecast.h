/* forecast.h: the Holt-Winters archives. */
#pragma once

#include "store/series/rows.h"

/* Advances them all. Returns whether the seasons are due to be smoothed. */
bool forecast_advance(const struct definition *definition, struct state *state,
                      const struct step_run *run, struct ring *rings);

void forecast_smooth(const struct definition *definition, struct state *state);
