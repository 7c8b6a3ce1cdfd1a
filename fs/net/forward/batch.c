#include "fs/net/forward/batch.h"

#include <math.h>
#include <snappy-c.h>
#include <xxhash.h>

#include "fs/formats/prometheus/prometheus.h"
#include "fs/net/forward/wire.pb-c.h"
#include "store/base/cleanup.h"

/* Remote write's way to say that a series has no value from here on. */
#define STALE_MARKER UINT64_C(0x7ff0000000000002)

enum {
    MAX_SERIES_BYTES = 16 * KIB, /* in all the labels of one */
    SAFE_LABELS = 30, /* that VictoriaMetrics and Mimir take by default */
    RECENT_SLOTS = 1 << 16,
};

struct reading {
    uint64_t series; /* a hash of the labels */
    usec time;
    uint64_t bits;
};

struct point {
    struct reading reading;
    size_t labels_at; /* in batch.text; rises in the order of arrival */
    size_t label_count;
};

struct batch {
    const char *instance;
    struct buf points;
    struct buf text; /* names and values in turn, each ended by NUL */
    struct prometheus_labels labels;
    uint64_t unusable;
    struct error warning; /* its code is 0 if there is none */

    /* The last reading of each series, as far as there is room. One that is
     * forgotten costs at worst a refusal, which the sender survives. */
    struct reading recent[RECENT_SLOTS];
    uint64_t seed; /* so that nobody can choose labels that collide */
};

static struct point *points_of(const struct batch *batch)
{
    return (struct point *)batch->points.data;
}

static int64_t milliseconds(const struct reading *reading)
{
    return floor_div(reading->time, 1000);
}

struct batch *batch_new(void)
{
    struct batch *batch = calloc(1, sizeof *batch);

    if (batch)
        batch->seed = (uint64_t)usec_now() ^ (uintptr_t)batch;
    return batch;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    buf_free(&batch->points);
    buf_free(&batch->text);
    prometheus_labels_free(&batch->labels);
    free(batch);
}

void batch_reset(struct batch *batch, const char *instance)
{
    batch->instance = instance;
    batch->unusable = 0;
    batch->warning.code = 0;
    buf_clear(&batch->points);
    buf_clear(&batch->text);
}

/* ---- Adding ---- */

static void add_label(struct buf *text, const char *name, const char *value)
{
    buf_add(text, name, strlen(name) + 1);
    buf_add(text, value, strlen(value) + 1);
}

int batch_name_metric(struct batch *batch, const char *path,
                      struct label *labels, uint32_t label_count,
                      struct error *err)
{
    struct source any = { .name = "value" };
    const struct definition definition = { .source_count = 1,
                                           .sources = &any,
                                           .label_count = label_count,
                                           .labels = labels };

    if (prometheus_labels_fill(&batch->labels, &definition, path,
                               batch->instance, err) < 0)
        return error_result(err);
    const size_t count = batch->labels.count + 1;

    if (count > SAFE_LABELS)
        error_format(&batch->warning, E2BIG,
                     "VictoriaMetrics keeps %d labels unless "
                     "-maxLabelsPerTimeseries is raised, and then mixes or "
                     "drops series; there are %zu on those of %s",
                     SAFE_LABELS, count, path);
    return 0;
}

const char *batch_warning(const struct batch *batch)
{
    return batch->warning.code ? batch->warning.text : NULL;
}

bool batch_add_value(struct batch *batch, usec time,
                     const struct record_value *value)
{
    const struct prometheus_labels *labels = &batch->labels;
    struct buf *text = &batch->text;
    const size_t start = text->size;

    prometheus_labels_set_source(&batch->labels, value->source);
    add_label(text, "__name__", prometheus_name_as_written(value->type));
    for (size_t i = 0; i < labels->count; i++)
        add_label(text, labels->items[i].name, labels->items[i].value);
    if (text->failure || text->size - start > MAX_SERIES_BYTES) {
        text->size = start;
        return false;
    }

    const struct point point = {
        .reading.series = XXH3_64bits_withSeed(text->data + start,
                                               text->size - start, batch->seed),
        .reading.time = time,
        .reading.bits = isnan(value->reading) ? STALE_MARKER
                                              : bits_of_double(value->reading),
        .labels_at = start,
        .label_count = labels->count + 1,
    };

    buf_add(&batch->points, &point, sizeof point);
    return !batch->points.failure;
}

void batch_add(void *context, const struct record *record)
{
    struct batch *batch = context;
    struct record_sample sample;
    struct record_value value;
    struct error err;
    uint32_t added = 0;

    if (record_read(record, &sample) &&
        batch_name_metric(batch, sample.path, sample.labels, sample.label_count,
                          &err) == 0) {
        while (added < record->count && record_next_value(&sample, &value) &&
               batch_add_value(batch, sample.time, &value))
            added++;
    }
    batch->unusable += record->count - added;
}

/* ---- Arranging ---- */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Within a millisecond, the point that is to stay comes first. */
static int by_series_and_time(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    int order = COMPARE(a->reading.series, b->reading.series);

    if (!order)
        order = COMPARE(milliseconds(&a->reading), milliseconds(&b->reading));
    if (!order)
        order = (a->reading.bits == STALE_MARKER) -
                (b->reading.bits == STALE_MARKER);
    return order ? order : COMPARE(a->labels_at, b->labels_at);
}

struct batch_part batch_arrange(struct batch *batch,
                                struct batch_losses *losses)
{
    struct point *points = points_of(batch);
    const size_t count = batch->points.size / sizeof *points;
    size_t kept = 0;

    *losses = (struct batch_losses){ .unusable = batch->unusable };
    if (count > 0)
        qsort(points, count, sizeof *points, by_series_and_time);
    for (size_t i = 0; i < count; i++) {
        const struct reading *this = &points[i].reading;
        struct reading *last = &batch->recent[this->series % RECENT_SLOTS];

        if (last->series != this->series ||
            milliseconds(last) != milliseconds(this)) {
            *last = *this;
            points[kept++] = points[i];
        } else if (this->bits != last->bits && this->bits != STALE_MARKER) {
            losses->crowded++;
        }
    }
    return (struct batch_part){ .first = 0, .end = kept };
}

static bool begins_series(const struct batch *batch, size_t i)
{
    return points_of(batch)[i].reading.series !=
           points_of(batch)[i - 1].reading.series;
}

bool batch_is_one_series(const struct batch *batch, struct batch_part part)
{
    return points_of(batch)[part.first].reading.series ==
           points_of(batch)[part.end - 1].reading.series;
}

size_t batch_middle(const struct batch *batch, struct batch_part part)
{
    const size_t middle = part.first + (part.end - part.first) / 2;

    for (size_t away = 0; middle + away < part.end; away++) {
        if (begins_series(batch, middle + away))
            return middle + away;
        if (middle - away > part.first && begins_series(batch, middle - away))
            return middle - away;
    }
    return middle;
}

/* ---- Encoding ---- */

/* Adds a request with this one series: protobuf reads several in a row as one
 * that has them all. protobuf-c wants arrays of pointers to messages. */
static int pack_series(const struct batch *batch, const struct point *points,
                       size_t count, struct buf *out, struct error *err)
{
    Wire__Label labels[MAX_LABELS + 5], *label_list[COUNT_OF(labels)];
    AUTO_FREE Wire__Sample *samples = calloc(count, sizeof *samples);
    AUTO_FREE Wire__Sample **sample_list =
        calloc(count, sizeof(Wire__Sample *));
    Wire__Series series = WIRE__SERIES__INIT, *series_list = &series;
    Wire__Request request = WIRE__REQUEST__INIT;
    char *text = batch->text.data + points->labels_at;

    if (!samples || !sample_list)
        return error_no_memory(err);
    for (size_t i = 0; i < points->label_count; i++) {
        wire__label__init(label_list[i] = &labels[i]);
        labels[i].name = text;
        labels[i].value = text + strlen(text) + 1;
        text = labels[i].value + strlen(labels[i].value) + 1;
    }
    for (size_t i = 0; i < count; i++) {
        wire__sample__init(sample_list[i] = &samples[i]);
        samples[i].value_bits = points[i].reading.bits;
        samples[i].milliseconds = milliseconds(&points[i].reading);
    }
    series.labels = label_list;
    series.n_labels = points->label_count;
    series.samples = sample_list;
    series.n_samples = count;
    request.series = &series_list;
    request.n_series = 1;

    char *room = buf_room(out, wire__request__get_packed_size(&request));

    if (room)
        out->size += wire__request__pack(&request, (uint8_t *)room);
    return buf_check(out, err);
}

int batch_encode(const struct batch *batch, struct batch_part part,
                 struct buf *out, struct error *err)
{
    AUTO(buf_free) struct buf plain = { 0 };

    for (size_t first = part.first, end = first + 1; first < part.end; end++) {
        if (end < part.end && !begins_series(batch, end))
            continue;
        if (pack_series(batch, &points_of(batch)[first], end - first, &plain,
                        err) < 0)
            return error_result(err);
        first = end;
    }
    size_t size = snappy_max_compressed_length(plain.size);

    buf_clear(out);
    if (!buf_room(out, size))
        return error_no_memory(err);
    if (snappy_compress(plain.data, plain.size, out->data, &size) != SNAPPY_OK)
        return error_set(err, EIO, "snappy failed");
    out->size = size;
    return 0;
}
