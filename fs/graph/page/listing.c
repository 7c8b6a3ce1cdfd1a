#include "fs/graph/page/listing.h"

#include <stdio.h>

#include "fs/query/members.h"
#include "fs/query/view/view.h"
#include "store/base/cleanup.h"

struct survey {
    const struct render_request *request;
    struct listing *listing;
    bool counts;
    struct listing_items near;       /* the metrics that a crowded page keeps */
    struct listing_tally *directory; /* of the one being walked, if listed */
    bool has_far;                    /* metrics within the directories */
};

static void items_free(struct listing_items *items)
{
    for (size_t i = 0; i < items->count; i++)
        free(items->items[i].path);
    free(items->items);
}

void listing_free(struct listing *listing)
{
    items_free(&listing->directories);
    items_free(&listing->metrics);
    *listing = (struct listing){ 0 };
}

/* False without memory. */
static bool add_item(struct listing_items *items, const char *path,
                     struct listing_tally tally)
{
    if (items->count == LISTING_MOST) {
        items->more++;
        return true;
    }
    if (!items->items)
        items->items = calloc(LISTING_MOST, sizeof *items->items);
    if (!items->items)
        return false;
    items->items[items->count] = (struct listing_item){ strdup(path), tally };
    return items->items[items->count++].path != NULL;
}

/* Whoever searches wants to see what was found, wherever it is. */
static bool is_crowded(const struct survey *survey)
{
    const struct query *query = survey->request->query;

    return survey->listing->tally.metrics > LISTING_CROWD && survey->has_far &&
           !query->match && !query->label_count && !query->find &&
           !query->quiet;
}

static bool add_directory(struct survey *survey, const struct walk_entry *entry)
{
    struct listing_items *directories = &survey->listing->directories;

    survey->directory = NULL;
    if ((entry->stat.is_metric || entry->stat.is_view) &&
        entry->stat.children == 0)
        return true;
    if (!add_item(directories, entry->path, (struct listing_tally){ 0 }))
        return false;
    if (!directories->more)
        survey->directory = &directories->items[directories->count - 1].tally;
    return true;
}

static bool has_graph(const struct definition *definition)
{
    AUTO(answer_free) struct answer names = { 0 };
    struct error mistake; /* its graph will say */
    bool mendable;

    return !definition->view ||
           view_check(definition->view, &names, &mendable, &mistake) < 0 ||
           answer_has_time(&names);
}

static bool add_metric(struct survey *survey, const struct walk_entry *entry,
                       const struct definition *definition, bool is_near)
{
    struct listing *listing = survey->listing;
    const struct render_request *request = survey->request;
    const bool quiet =
        request->query->quiet ||
        (survey->counts && members_is_quiet(request, entry, definition));
    const struct listing_tally one = { 1, quiet };

    listing->tally.metrics++;
    listing->tally.quiet += quiet;
    if (survey->directory) {
        survey->directory->metrics++;
        survey->directory->quiet += quiet;
    }
    survey->has_far |= !is_near;
    return add_item(&listing->metrics, entry->path, one) &&
           (!is_near || add_item(&survey->near, entry->path, one));
}

static int visit(void *context, const struct walk_entry *entry,
                 struct error *err)
{
    struct survey *survey = context;
    const bool is_near = !strchr(entry->path, '/');

    if (!entry->readable)
        return 0;
    AUTO(definition_releasep)
    const struct definition *definition =
        members_admit(survey->request, entry, true);

    if (entry->node == survey->request->node)
        snprintf(survey->listing->name, MAX_NAME + 1, "%s", entry->name);
    else if (is_near && !add_directory(survey, entry))
        return error_no_memory(err);
    if (definition && has_graph(definition) &&
        !add_metric(survey, entry, definition, is_near))
        return error_no_memory(err);
    return !survey->counts && is_crowded(survey) ? WALK_PASS_OVER : 0;
}

static int list(struct survey survey, struct error *err)
{
    const struct render_request *request = survey.request;
    struct listing *listing = survey.listing;
    const int result =
        walk_tree_naturally(request->service->store, request->node,
                            request->who, visit, &survey, err);

    listing->crowded = is_crowded(&survey);
    items_free(listing->crowded ? &listing->metrics : &survey.near);
    if (listing->crowded)
        listing->metrics = survey.near;
    return result;
}

int listing_count(const struct render_request *request, struct listing *out,
                  struct error *err)
{
    return list(
        (struct survey){ .request = request, .listing = out, .counts = true },
        err);
}

int listing_glance(const struct render_request *request, struct listing *out,
                   struct error *err)
{
    return list((struct survey){ .request = request, .listing = out }, err);
}
