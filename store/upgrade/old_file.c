/* old_file.c: a metric's file in formats 1 and 2.
 *
 *   | head | spare head | lane of archive 0 | ... | lane of exact samples |
 *
 * Its lanes are as in lane.h, but for two things. A sector may say that pieces
 * just before it were *skipped*, which are then blank. And a *shared* sector
 * has only some words of its piece, and in place of the others, which are
 * blank, those of an earlier piece. */
#include "store/codec/chunk.h"
#include "store/upgrade/old.h"

/* Then the definition, the state, zeros, and the seal. */
struct old_head {
    uint8_t magic[MAGIC_BYTES];
    le32 version, head_bytes;
    le64 id, changed, kept_since, samples_end;
    le64 flags; /* bit 0: it floats; from bit 8 on, the serial */
};

struct old_sector {
    le64 words[LANE_PAYLOAD / sizeof(le64)];
    le64 label, seal;
};

enum {
    WORD = sizeof(le64),
    WORDS = LANE_PAYLOAD / WORD,
    NUMBER_BITS = 42,
};

bool old_place_of_name(const char *name, struct old_place *out)
{
    char *end;

    *out = (struct old_place){ .first = strtoull(name, &end, 10), .count = 1 };
    if (*end == '+') {
        out->count = strtoull(end + 1, &end, 10);
        out->cell_bytes = *end == 'x' ? strtoull(end + 1, &end, 10) : 0;
    }
    return g_ascii_isdigit(*name) && !*end && out->first > 0 &&
           out->first < INT64_MAX / 2 && out->count <= 8 * MIB &&
           out->cell_bytes <= 8 * MIB &&
           snprintf(out->name.text, sizeof out->name.text, IO_ARCHIVES "/%s",
                    name) < (int)sizeof out->name.text;
}

struct old_file {
    struct io_file *file;
    uint64_t id, offset, size;
    struct old_head head;
    struct old_metric *metric;
    struct metric_file alike; /* of format 3, whose lanes are as long */
};

static uint64_t low_bits_of(uint64_t word, unsigned count)
{
    return word % (UINT64_C(1) << count);
}

/* ---- Lanes ---- */

struct old_label {
    bool is_whole;
    uint64_t number, skipped;
    uint64_t from, to; /* its own words */
    uint64_t earlier;  /* the other words' piece; any later was blank */
};

static struct old_label label_of(const struct lane *lane,
                                 const struct old_sector *sector)
{
    const uint64_t body =
        checksum(sector, offsetof(struct old_sector, seal), lane->seed);
    const uint64_t word = le64_get(sector->label),
                   seal = le64_get(sector->seal);
    const le32 fields = le32_of((uint32_t)seal);
    struct old_label label = { seal == body,
                               low_bits_of(word, NUMBER_BITS),
                               word >> NUMBER_BITS,
                               0,
                               WORDS,
                               UINT64_MAX };

    if (label.is_whole ||
        seal >> 32 != (uint32_t)checksum(&fields, sizeof fields, body))
        return label;
    const uint64_t past =
        (uint64_t)((uint32_t)seal >> 13) << (64 - NUMBER_BITS) | label.skipped;

    label.from = low_bits_of(seal, 6);
    label.to = low_bits_of(seal >> 6, 6);
    label.skipped = past % lane->sectors;
    label.earlier = past - label.skipped + label.number % lane->sectors;
    label.is_whole = label.from <= label.to && label.to <= WORDS;
    return label;
}

static bool is_zeros(const struct old_sector *sector)
{
    static const struct old_sector zeros;

    return memcmp(sector, &zeros, sizeof zeros) == 0;
}

/* Word i of piece q. From `blank_from` on, those not there were skipped. */
static le64 word_of(const struct old_sector *sector,
                    const struct old_label *label, uint64_t q, size_t i,
                    uint64_t blank_from)
{
    const bool is_own = i >= label->from && i < label->to;

    if (!label->is_whole || label->number < q)
        return le64_of((label->is_whole || is_zeros(sector)) && q >= blank_from
                           ? CELL_UNKNOWN
                           : LANE_LOST);
    if (label->number == q)
        return is_own ? sector->words[i] : le64_of(CELL_UNKNOWN);
    if (label->earlier == q && !is_own)
        return sector->words[i];
    return le64_of(label->earlier < q ? CELL_UNKNOWN : LANE_OVERWRITTEN);
}

/* The words of the stream from `start` up to `end`, the last first: a sector
 * tells of those before it. */
static int read_lane(const struct old_file *self, const struct lane *lane,
                     uint64_t start, uint64_t end, le64 *out, struct error *err)
{
    const size_t size = (size_t)lane->sectors * SECTOR_BYTES;
    AUTO_FREE struct old_sector *sectors = malloc(size);
    const int rc =
        sectors ? file_read_around_damage(
                      self->file, self->offset + lane->offset, sectors, size)
                : -ENOMEM;
    uint64_t blank_from = UINT64_MAX;

    if (rc < 0)
        return error_system(err, -rc, "read its file");
    for (uint64_t q = start / WORDS + lane->sectors; q-- > start / WORDS;) {
        const struct old_sector *sector = &sectors[q % lane->sectors];
        const struct old_label label = label_of(lane, sector);

        for (uint64_t at = MAX(start, q * WORDS);
             at < MIN(end, (q + 1) * WORDS); at++)
            out[at - start] =
                word_of(sector, &label, q, (size_t)(at % WORDS), blank_from);
        if (label.is_whole && label.number >= q)
            blank_from = label.number == q ? q - MIN(q, label.skipped) : 0;
    }
    return 0;
}

static int note_damage(void *metric, struct error *err)
{
    (void)err;
    ((struct old_metric *)metric)->is_damaged = true;
    return 0;
}

static int read_rows(const struct old_file *self, const struct lane *lane,
                     uint32_t archive, struct error *err)
{
    const struct image *image = self->metric->image;
    const struct definition *definition = image->definition;
    const struct ring *ring = &image->rings[archive];
    const int64_t first =
        MAX(ring->first, row_newest(definition, archive,
                                    (usec)le64_get(self->head.kept_since)) +
                             1);
    const int64_t last = ring->first + ring->count - 1;
    double *cells = ring_row(ring, definition->row_cells, first);

    if (!cells)
        return 0;
    if (read_lane(self, lane, (uint64_t)first * definition->row_cells,
                  (uint64_t)(last + 1) * definition->row_cells,
                  (le64 *)(void *)cells, err) < 0)
        return error_result(err);
    return metric_file_decode_rows(&self->alike, archive, first, last, cells,
                                   err);
}

/* A chunk is followed by its size in words, its last second from bit 24 on, and
 * whether it is *late* in bit 63. With bit 62 the time is the origin. */
static int read_samples(const struct old_file *self, const struct lane *lane,
                        struct error *err)
{
    struct old_metric *metric = self->metric;
    struct image *image = metric->image;
    const uint64_t end = le64_get(self->head.samples_end) / WORD;
    const size_t count =
        (size_t)MIN(end, image->definition->samples_budget / WORD);
    AUTO_FREE le64 *words = g_new(le64, count + 1);
    g_autoptr(GArray) trailers = g_array_new(false, false, sizeof(size_t));

    if (read_lane(self, lane, end - count, end, words, err) < 0)
        return error_result(err);
    for (size_t at = count;
         at-- > 0 && le64_get(words[at]) != LANE_OVERWRITTEN;) {
        const uint64_t trailer = le64_get(words[at]),
                       size = low_bits_of(trailer, 24),
                       second = low_bits_of(trailer >> 24, 38);

        metric->is_damaged |= trailer == LANE_LOST;
        if (trailer >> 62 == 1 && size == 0)
            image->origin = second ? SECONDS((usec)second) : ORIGIN_FLOATS;
        if (size == 0 || size > at)
            break;
        g_array_append_val(trailers, at);
        at -= (size_t)size;
    }
    for (guint i = trailers->len; i-- > 0;) {
        const le64 *trailer = words + g_array_index(trailers, size_t, i);
        const size_t size = (size_t)low_bits_of(le64_get(*trailer), 24);
        bool is_whole = true;

        for (const le64 *word = trailer - size; word < trailer; word++) {
            is_whole &= le64_get(*word) < LANE_OVERWRITTEN;
            metric->is_damaged |= le64_get(*word) == LANE_LOST;
        }
        if (!is_whole ||
            !chunk_decode(
                trailer - size, size * WORD, image->definition->input_count,
                le64_get(*trailer) >> 63 ? &metric->late : &image->samples))
            image->origin = ORIGIN_UNKNOWN;
    }
    return 0;
}

/* ---- Heads ---- */

/* Leaves the image NULL if there is no whole head at that offset. The spare's
 * size is its offset. */
static int read_head(struct old_file *self, uint64_t at, struct error *err)
{
    struct old_head *head = &self->head;
    AUTO(definition_releasep) const struct definition *definition = NULL;
    AUTO_FREE struct state *state = NULL;
    int rc = file_read_around_damage(self->file, self->offset + at, head,
                                     sizeof *head);
    const uint32_t size = le32_get(head->head_bytes);

    if (rc == 0 && (memcmp(head->magic, "rrdfsMET", MAGIC_BYTES) != 0 ||
                    le64_get(head->id) != self->id || size < SECTOR_BYTES ||
                    size > self->size / 2 || (at && size != at) ||
                    !usec_is_valid((usec)le64_get(head->kept_since))))
        return 0;

    AUTO_FREE uint8_t *bytes = rc < 0 ? NULL : g_malloc(size);
    if (rc < 0 || (rc = file_read_around_damage(self->file, self->offset + at,
                                                bytes, size)) < 0)
        return error_system(err, -rc, "read its head");

    struct cursor in = cursor_over(bytes + sizeof *head, size - sizeof *head);
    if (!is_sealed(bytes, size, 0) ||
        definition_decode(&in, &definition, err) < 0 ||
        state_decode(definition, &in, &state, err) < 0)
        return 0;
    if (image_new(definition, MIN(state->last_update, self->metric->until),
                  &self->metric->image, err) < 0)
        return error_result(err);
    if (state->last_update > self->metric->until) {
        self->metric->image->state->sampled = true;
        head->samples_end = le64_of(0); /* no exact sample is read */
        return 0;
    }
    free(self->metric->image->state);
    self->metric->image->state = TAKE(state);
    return 0;
}

static int read_lanes(struct old_file *self, struct error *err)
{
    const struct definition *definition = self->metric->image->definition;

    self->alike = (struct metric_file){ .definition = definition,
                                        .entry.base.file = self->id,
                                        .salvage = note_damage,
                                        .context = self->metric };
    for (uint32_t i = 0; i <= definition->archive_count; i++) {
        struct lane lane = metric_file_lane(&self->alike, i);

        lane.offset += 2 * (uint64_t)le32_get(self->head.head_bytes) -
                       metric_file_heads_bytes(&self->alike);
        if (lane.sectors > 0 && (i < definition->archive_count
                                     ? read_rows(self, &lane, i, err)
                                     : read_samples(self, &lane, err)) < 0)
            return error_result(err);
    }
    return 0;
}

int old_file_read(struct io *io, const struct old_place *place,
                  bool trusts_spare, struct old_metric *metric,
                  struct error *err)
{
    AUTO(file_close) struct io_file *file = NULL;
    const int rc = io->open(io, place->name.text, IO_READ, IO_PREAD, &file);
    struct old_file self = { file, metric->id,
                             (metric->id - place->first) * place->cell_bytes,
                             place->cell_bytes ? place->cell_bytes
                                               : file_size(file),
                             .metric = metric };

    if (rc < 0)
        return error_system(err, -rc, "open %s", place->name.text);
    for (uint64_t at = 0;
         !metric->image && 2 * at < MIN(self.size + 1, 4 * MAX_STATE_BYTES) &&
         (at == 0 || trusts_spare);
         at += SECTOR_BYTES)
        if (read_head(&self, at, err) < 0)
            return error_result(err);
    if (!metric->image)
        return 0;
    metric->changed = (usec)MIN(le64_get(self.head.changed), USEC_LATEST);
    metric->floating = le64_get(self.head.flags) & 1;
    metric->serial = le64_get(self.head.flags) >> 8;
    return read_lanes(&self, err);
}
