/* MRTG's log, as mrtg-logfile(1) describes it:
 *
 *   time in out                     the counters at its last run
 *   time in out max_in max_out      rates, newest first
 *
 * A line's rates hold from the time of the line below it up to its own. Lines
 * are 5 minutes apart at first, then 30 minutes, 2 hours and a day. Each
 * archive gets the rows of the lines that are as fine as it is, or finer. */
#include "fs/formats/readers.h"

#include "config/definition/blueprint.h"
#include "fs/formats/imported.h"

enum {
    SOURCES = 2,
    FIELDS = 1 + 2 * SOURCES,
};

static const char layout[] =
    "--step 300 DS:ds0:COUNTER:600:0:U DS:ds1:COUNTER:600:0:U "
    "RRA:AVERAGE:0.5:1:800 RRA:AVERAGE:0.5:6:800 RRA:AVERAGE:0.5:24:800 "
    "RRA:AVERAGE:0.5:288:800 RRA:MAX:0.5:1:800 RRA:MAX:0.5:6:800 "
    "RRA:MAX:0.5:24:800 RRA:MAX:0.5:288:800";

struct mrtg_line {
    int64_t time;
    struct value values[FIELDS - 1];
};

/* Takes the next line that is not blank. Returns how many numbers it has, or -1
 * if it is anything else. */
static int take_entry(struct span *rest, struct mrtg_line *out)
{
    struct error ignored;
    struct value time = { 0 };
    int count = 0;

    *rest = span_trim(*rest);
    for (struct span line = span_trim(span_cut(rest, '\n')); line.length;
         count++) {
        const struct span word = span_cut(&line, ' ');

        if (count == FIELDS || (count == 0 && word.length > 10) ||
            !is_digit(word.text[word.length > 1 && *word.text == '-']) ||
            imported_number(word, count ? &out->values[count - 1] : &time,
                            &ignored) < 0)
            return -1;
        line = span_trim(line);
    }
    out->time = (int64_t)time.digits;
    return value_is_natural(&time) &&
                   out->time >= usec_seconds(USEC_EARLIEST) &&
                   out->time <= usec_seconds(USEC_LATEST)
               ? count
               : -1;
}

bool mrtg_recognise(const char *data, size_t size)
{
    struct span rest = { data, MIN(size, IDENTIFY_BYTES) };
    struct mrtg_line counters, newest;

    return size && take_entry(&rest, &counters) == 1 + SOURCES &&
           take_entry(&rest, &newest) == FIELDS && newest.time <= counters.time;
}

/* The last line may be cut anywhere, so only those before it are read. */
bool mrtg_may_start(const char *data, size_t size)
{
    const char *end = size ? memrchr(data, '\n', size) : NULL;
    const size_t length = end ? (size_t)(end - data) : 0;
    const struct span cut =
        span_trim(span_from((struct span){ data, size }, length));
    struct span whole = span_trim((struct span){ data, length });
    struct mrtg_line counters;

    return size < IDENTIFY_BYTES && (!cut.length || is_digit(*cut.text)) &&
           (!whole.length ||
            (take_entry(&whole, &counters) == 1 + SOURCES && !whole.length));
}

/* A step that lines share has got their average, but a maximum is the greatest
 * of its parts. What is unknown stays so. */
static void raise_peaks(struct image *rates, uint32_t index, int64_t start,
                        const struct mrtg_line *line)
{
    const int64_t width = row_seconds(rates->definition, index);
    const int64_t open =
        row_newest(rates->definition, index, rates->state->last_update) + 1;
    struct open_cell *cells = rates->state->archives[index].cells;

    if (line->time == start || line->time - start > 2 * width)
        return;
    for (int64_t n = start / width + 1; (n - 1) * width < line->time; n++) {
        double *row = image_row(rates, index, n);

        for (uint32_t i = 0; i < SOURCES && (row || n == open); i++) {
            const double peak = value_to_double(line->values[SOURCES + i]);
            double *cell = row ? &row[i] : &cells[i].value;

            *cell = peak > *cell ? peak : *cell;
        }
    }
}

/* A gauge's sample too speaks for the time since the one before, and its
 * heartbeat keeps out the lines that are too coarse. The newest are as long as
 * a run took, and the oldest is taken to be as long as the one above it. */
static int fill_archive(const struct mrtg_line *lines, size_t count,
                        uint32_t index, struct image *image, struct error *err)
{
    AUTO(definition_discardp)
    struct definition *gauges = definition_clone(image->definition);
    AUTO(image_freep) struct image *rates = NULL;
    const bool is_max = gauges->archives[index].function == FUNCTION_MAX;
    const int64_t oldest = lines[count - 1].time;
    const int64_t length = count > 2 ? lines[count - 2].time - oldest : 300;

    for (uint32_t i = 0; i < SOURCES; i++) {
        gauges->sources[i].type = SOURCE_GAUGE;
        gauges->sources[i].heartbeat = 2 * (uint32_t)row_seconds(gauges, index);
    }
    if (definition_seal(gauges, err) < 0 ||
        image_new(gauges, SECONDS(MAX(oldest - length, 1)), &rates, err) < 0)
        return error_result(err);
    for (size_t i = count; i-- > 0;)
        if (SECONDS(lines[i].time) > rates->state->last_update)
            image_apply(rates, SECONDS(lines[i].time),
                        lines[i].values + (is_max ? SOURCES : 0), 1);
    for (size_t i = 0; is_max && i < count; i++)
        raise_peaks(rates, index,
                    i + 1 < count ? lines[i + 1].time : oldest - length,
                    &lines[i]);
    image->rings[index] = rates->rings[index];
    rates->rings[index] = (struct ring){ 0 };
    for (uint32_t i = 0; i < SOURCES; i++) {
        image->state->archives[index].cells[i] =
            rates->state->archives[index].cells[i];
        if (!is_max)
            image->state->sources[i] = rates->state->sources[i];
    }
    return 0;
}

int mrtg_read(const void *data, size_t size, struct image **out,
              struct error *err)
{
    AUTO(blueprint_free) struct blueprint blueprint = { 0 };
    AUTO(buf_free) struct buf lines = { .limit = 16 * MIB };
    AUTO(image_freep) struct image *image = NULL;
    struct span rest = { data, size };
    struct mrtg_line counters, line = { 0 };

    if (!mrtg_recognise(data, size) || rest.text[size - 1] != '\n')
        return error_set(err, EINVAL, "MRTG's log is cut off; copy it again");
    take_entry(&rest, &counters);
    line.time = counters.time; /* no rate is known up to there */
    buf_add(&lines, &line, sizeof line);
    for (int64_t later = line.time; rest.length; later = line.time) {
        if (take_entry(&rest, &line) != FIELDS || line.time > later)
            return error_set(err, EINVAL,
                             "line %zu of MRTG's log is not an earlier time "
                             "and four rates",
                             lines.size / sizeof line + 1);
        buf_add(&lines, &line, sizeof line);
    }
    if (buf_check(&lines, err) < 0 ||
        blueprint_parse(layout, strlen(layout), SECONDS(counters.time),
                        &blueprint, &(bool){ false }, err) < 0)
        return error_result(err);
    image = image_blank(blueprint.definition, SECONDS(counters.time));
    for (uint32_t i = 0; i < image->definition->archive_count; i++)
        if (fill_archive((void *)lines.data, lines.size / sizeof line, i, image,
                         err) < 0)
            return error_result(err);
    for (uint32_t i = 0; i < SOURCES; i++)
        image->state->sources[i].last = value_is_natural(&counters.values[i])
                                            ? counters.values[i]
                                            : (struct value){ 0 };
    if (imported_finish(image, err) < 0)
        return error_result(err);
    *out = TAKE(image);
    return 0;
}
