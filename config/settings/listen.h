/* listen.h: the entries of `listen`. Private to config/settings. */
#pragma once

#include "config/settings/setting.h"

void listens_read(struct reader *reader, const struct tree_node *list,
                  struct config *config);

/* Fills in section->doors. */
void listens_of_rrdcached(struct rrdcached_config *section);

void listens_format(const struct config *config, struct buf *out);
void listens_free(struct config *config);
