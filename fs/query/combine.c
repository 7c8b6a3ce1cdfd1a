#include "fs/query/combine.h"

#include <math.h>

#include "store/base/cleanup.h"

/* A column of the result. */
struct group {
    const char *name;
    const struct member *founder; /* the first to have it */
    size_t complete;              /* rows that every live member has reached */
};

struct combiner {
    const struct roster *roster;
    enum combine how;
    struct group groups[MAX_SOURCES];
    uint32_t count;
    uint32_t *known; /* how many values each cell has taken */
};

static void combiner_free(struct combiner *combiner)
{
    free(combiner->known);
}

/* combiner->count if there is none. */
static uint32_t find_group(const struct combiner *combiner, const char *name)
{
    uint32_t g = 0;

    while (g < combiner->count && strcmp(combiner->groups[g].name, name) != 0)
        g++;
    return g;
}

static const char *unit_of(const struct member *member)
{
    return member->definition->unit ? member->definition->unit : "no unit";
}

static int join_group(struct combiner *combiner, const struct member *member,
                      const char *name, struct error *err)
{
    const uint32_t g = find_group(combiner, name);

    if (g == MAX_SOURCES)
        return error_set(err, EFBIG,
                         "the sources have more than %d names; choose some "
                         "with source=",
                         MAX_SOURCES);
    if (g == combiner->count)
        combiner->groups[combiner->count++] =
            (struct group){ name, member, SIZE_MAX };

    const struct member *founder = combiner->groups[g].founder;
    if (strcmp(unit_of(founder), unit_of(member)) == 0)
        return 0;
    return error_set(err, EINVAL,
                     "combine: '%s' has different units: %s has %s, and %s has "
                     "%s; choose metrics with match=, label= or source=",
                     name, founder->path, unit_of(founder), member->path,
                     unit_of(member));
}

static int find_groups(struct combiner *combiner, struct error *err)
{
    const struct roster *roster = combiner->roster;

    for (size_t m = 0; m < roster_count(roster); m++) {
        const struct member *member = roster_member(roster, m);

        for (uint32_t i = 0; i < member->definition->source_count; i++) {
            const char *name = member->definition->sources[i].name;

            if (query_wants_source(&roster->query, name) &&
                join_group(combiner, member, name, err) < 0)
                return error_result(err);
        }
    }
    return 0;
}

static inline double fold(enum combine how, double so_far, double x)
{
    if (how == COMBINE_MIN)
        return x < so_far ? x : so_far;
    if (how == COMBINE_MAX)
        return x > so_far ? x : so_far;
    return so_far + x;
}

static void take_column(struct combiner *combiner, const struct table *own,
                        uint32_t column, struct table *out)
{
    const struct table_heading *heading = &own->headings[column];
    const uint32_t g = find_group(combiner, heading->name);
    const enum combine how = combiner->how;
    const size_t rows = own->rows, stride = own->columns, width = out->columns;
    const double *from = own->cells + column;
    uint32_t *known = combiner->known;
    double *cells = out->cells;

    if (g == combiner->count) /* added just now */
        return;
    if (rows - heading->awaited < combiner->groups[g].complete)
        combiner->groups[g].complete = rows - heading->awaited;
    for (size_t row = 0, at = g; row < rows; row++, at += width) {
        const double x = from[row * stride];

        if (!isnan(x))
            cells[at] = known[at]++ ? fold(how, cells[at], x) : x;
    }
}

static int take_member(struct combiner *combiner, const struct member *member,
                       struct table *out, struct error *err)
{
    AUTO(table_free) struct table own = { 0 };
    const int result = roster_read(combiner->roster, member, &own, err);

    if (result < 0)
        return result == -ENOENT ? 0 : error_wrap(err, "%s", member->path);
    table_note_origin(out, &own);
    for (uint32_t c = 0; c < own.columns; c++)
        take_column(combiner, &own, c, out);
    return 0;
}

static int finish_column(const struct combiner *combiner, uint32_t g,
                         struct table *out, struct error *err)
{
    const struct group *group = &combiner->groups[g];
    const bool has_unit = combiner->how != COMBINE_COUNT &&
                          combiner->roster->query.scale == 0 &&
                          combiner->roster->query.events.figure != FIGURE_COUNT;

    for (size_t row = 0; row < out->rows; row++) {
        const uint32_t known = combiner->known[row * out->columns + g];
        double *cell = table_cell(out, row, g);

        if (known == 0 || row >= group->complete)
            *cell = NAN;
        else if (combiner->how == COMBINE_AVERAGE)
            *cell /= known;
        else if (combiner->how == COMBINE_COUNT)
            *cell = known;
    }
    return table_name(out, g, NULL, group->name,
                      has_unit ? group->founder->definition->unit : NULL, err);
}

int combine_roster(const struct roster *roster, struct table *out,
                   struct error *err)
{
    AUTO(combiner_free)
    struct combiner combiner = { .roster = roster,
                                 .how = roster->query.combine };

    if (find_groups(&combiner, err) < 0 ||
        plan_check_size(&roster->query, &roster->plan, combiner.count, err) <
            0 ||
        table_init(out, &roster->plan, combiner.count, err) < 0)
        return error_result(err);
    combiner.known =
        calloc(out->rows * out->columns + 1, sizeof *combiner.known);
    if (!combiner.known)
        return error_no_memory(err);
    for (size_t m = 0; m < roster_count(roster); m++)
        if (take_member(&combiner, roster_member(roster, m), out, err) < 0)
            return error_result(err);
    for (uint32_t g = 0; g < combiner.count; g++)
        if (finish_column(&combiner, g, out, err) < 0)
            return error_result(err);
    return 0;
}
