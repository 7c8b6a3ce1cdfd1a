/* template.h: the definition that a first sample gets. Private to config/. */
#pragma once

#include "config/settings/config.h"
#include "config/yaml/tree.h"

struct template
{
    char *match;
    const struct definition *definition;
    bool has_sources; /* else the sample's own replace those it has */
};

/* Fills config->templates from a list. */
void templates_read(struct reader *reader, const struct tree_node *list,
                    struct config *config);
void templates_format(const struct config *config, struct buf *out);
void templates_free(struct config *config);
