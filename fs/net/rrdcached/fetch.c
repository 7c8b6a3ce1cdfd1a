/* FETCH and FETCHBIN. The rows are RRDtool's: they run to the one after the
 * row that holds `end`, even where `end` falls on a boundary. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "fs/formats/rrd/rrd_view.h"
#include "fs/net/rrdcached/command.h"
#include "fs/query/fetch.h"
#include "store/base/cleanup.h"

enum {
    DAY = 86400,
    CELL_TEXT_BYTES = sizeof " -1.23456789012345678e+308",
};

struct fetch {
    enum function function;
    int64_t start, end; /* as asked, in seconds */

    uint32_t archive;
    int64_t step;
    struct row_range rows;
    struct image *image;
    struct source *sources; /* under the names that RRDtool takes */

    uint32_t columns[MAX_SOURCES];
    uint32_t column_count;
};

static void fetch_free(struct fetch *fetch)
{
    image_free(fetch->image);
    free(fetch->sources);
}

/* A time of 0 or less counts from now. Without a word, *out stays. */
static int parse_time(struct request *request, const char *which, int64_t *out,
                      struct error *err)
{
    const int64_t now = usec_seconds(request->now);
    struct word word;
    int64_t time;

    if (!words_next(&request->words, &word))
        return 0;
    if (!word_integer(word.text, &time) || time < -now ||
        time > usec_seconds(USEC_LATEST))
        return error_set(err, EINVAL,
                         "Cannot parse %s time `%s': Only simple integers are "
                         "allowed.",
                         which, word.text);
    *out = time > 0 ? time : now + time;
    return 0;
}

static int parse_range(struct request *request, struct fetch *fetch,
                       struct error *err)
{
    struct word function;

    if (!words_next(&request->words, &function))
        return request_usage(request, err);
    fetch->end = usec_seconds(request->now);
    fetch->start = fetch->end - DAY;
    if (parse_time(request, "start", &fetch->start, err) < 0 ||
        parse_time(request, "end", &fetch->end, err) < 0)
        return error_result(err);
    if (!function_parse(function.text, &fetch->function))
        return error_set(err, EINVAL,
                         "rrd_fetch_r failed: unknown consolidation function "
                         "'%s'",
                         function.text);
    if (fetch->start > fetch->end)
        return error_set(err, EINVAL,
                         "rrd_fetch_r failed: the start is after the end");
    return 0;
}

static int select_rows(void *context, const struct definition *definition,
                       const struct state *state, struct selection *selection,
                       struct error *err)
{
    struct fetch *fetch = context;
    const int archive = fetch_choose(definition, state->last_update,
                                     fetch->function, fetch->start, 1, err);

    if (archive < 0)
        return error_set(err, EINVAL,
                         "the RRD does not contain an RRA matching the chosen "
                         "CF");
    fetch->archive = (uint32_t)archive;
    fetch->step = row_seconds(definition, fetch->archive);
    fetch->rows = (struct row_range){ fetch->start / fetch->step + 1,
                                      fetch->end / fetch->step + 1 };
    if ((fetch->rows.last - fetch->rows.first) *
            (definition->source_count + 1) >
        SESSION_MAX_REPLY / CELL_TEXT_BYTES)
        return error_set(err, EFBIG,
                         "the reply could pass %d MiB: ask for a shorter range",
                         SESSION_MAX_REPLY >> 20);
    selection->rows[archive] = fetch->rows;
    return 0;
}

static int choose_columns(struct request *request, struct fetch *fetch,
                          struct error *err)
{
    const struct definition *definition = fetch->image->definition;
    struct word name;

    while (words_next(&request->words, &name)) {
        const int source = locate_source(definition, name.text, name.length);

        if (source < 0)
            return error_set(err, EINVAL, "field %s not found", name.text);
        if (fetch->column_count == definition->source_count)
            return error_set(err, EINVAL, "more fields than data sources");
        fetch->columns[fetch->column_count++] = (uint32_t)source;
    }
    if (!fetch->column_count)
        for (uint32_t i = 0; i < definition->source_count; i++)
            fetch->columns[fetch->column_count++] = i;
    return 0;
}

static int prepare(struct request *request, struct fetch *fetch,
                   struct error *err)
{
    AUTO(place_free) struct place place = { 0 };

    if (request_place(request, R_OK, &place, err) < 0 ||
        parse_range(request, fetch, err) < 0)
        return error_result(err);
    if (!place.node)
        return error_system(err, ENOENT, "rrd_fetch_r failed: opening '%s'",
                            place.file.data);
    if (store_read(request->service->store, place.node, select_rows, fetch,
                   &fetch->image, err) < 0)
        return error_wrap(err, "rrd_fetch_r failed");
    fetch->sources = rrd_view_sources(fetch->image->definition);
    if (!fetch->sources)
        return error_no_memory(err);
    return choose_columns(request, fetch, err);
}

static int64_t row_count(const struct fetch *fetch)
{
    return fetch->rows.last - fetch->rows.first + 1;
}

static void add_heading(struct buf *out, const struct fetch *fetch,
                        int64_t more_lines)
{
    buf_printf(out,
               "%" PRId64 " Success\nFlushVersion: 1\nStart: %" PRId64
               "\nEnd: %" PRId64 "\nStep: %" PRId64 "\nDSCount: %" PRIu32 "\n",
               5 + more_lines, (fetch->rows.first - 1) * fetch->step,
               fetch->rows.last * fetch->step, fetch->step,
               fetch->column_count);
}

/* Unknown has the sign that clients get from rrdcached, and print. */
static double cell(const struct fetch *fetch, int64_t n, uint32_t column)
{
    const double *row = image_row(fetch->image, fetch->archive, n);

    if (!row || isnan(row[fetch->columns[column]]))
        return copysign(NAN, -1);
    return row[fetch->columns[column]];
}

int command_fetch(struct request *request, struct error *err)
{
    AUTO(fetch_free) struct fetch fetch = { 0 };
    struct buf *out = request->out;

    if (prepare(request, &fetch, err) < 0)
        return error_result(err);
    add_heading(out, &fetch, 1 + row_count(&fetch));
    buf_add_text(out, "DSName:");
    for (uint32_t i = 0; i < fetch.column_count; i++)
        buf_printf(out, " %s", fetch.sources[fetch.columns[i]].name);
    for (int64_t n = fetch.rows.first; n <= fetch.rows.last; n++) {
        buf_printf(out, "\n%10" PRId64 ":", n * fetch.step);
        for (uint32_t i = 0; i < fetch.column_count; i++)
            buf_printf(out, " %.17e", cell(&fetch, n, i));
    }
    buf_add_char(out, '\n');
    return 0;
}

int command_fetch_binary(struct request *request, struct error *err)
{
    AUTO(fetch_free) struct fetch fetch = { 0 };
    struct buf *out = request->out;

    if (prepare(request, &fetch, err) < 0)
        return error_result(err);
    add_heading(out, &fetch, fetch.column_count);
    for (uint32_t i = 0; i < fetch.column_count; i++) {
        buf_printf(out, "DSName-%s: BinaryData %" PRId64 " %zu %s\n",
                   fetch.sources[fetch.columns[i]].name, row_count(&fetch),
                   sizeof(double),
                   __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BIG" : "LITTLE");
        for (int64_t n = fetch.rows.first; n <= fetch.rows.last; n++)
            buf_add(out, &(double){ cell(&fetch, n, i) }, sizeof(double));
        buf_add_char(out, '\n');
    }
    return 0;
}
