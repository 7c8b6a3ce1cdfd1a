#include "store/upgrade/upgrade.h"

#include "store/disk/names.h"
#include "store/disk/replay.h"
#include "store/upgrade/old.h"

#define OLD_NAMES "names-2" /* both copies of the old table, as one */

enum {
    /* Old files go this often, so the store needs little more room. */
    BATCH_BYTES = 64 * MIB,

    /* A record may name a slot that the table never got, but none far off. */
    SLOT_REACH = 1 << 16,

    /* Seconds. A sender may be this far ahead, or a step, with a good clock. */
    USUAL_LEAD = 600,
};

/* The old table has a header, and then a sector for each slot: the position of
 * the journal that it reflects, an entry, and its seal. */
struct old_slot {
    struct directory_entry entry; /* first, for by_number(); id 0 if free */
    uint64_t as_of;
};

struct upgrade {
    struct io *io;
    bool only_checks;
    usec now;
    void (*damaged)(void *context, const char *line);
    void *context;
    struct names names;
    uint64_t tail;
    bool is_damaged; /* names may be lost */

    GArray *slots;
    GStringChunk *words; /* their names */
    GArray *places;      /* in order of id */
    GHashTable *records; /* of each metric, in a struct old_records */
    GArray *metrics;     /* their ids, in order */
    GHashTable *named;   /* those of them that a slot has */
};

struct old_records {
    uint64_t id;
    bool has_creation;
    struct buf bytes;
};

static void records_free(void *records)
{
    buf_free(&((struct old_records *)records)->bytes);
    free(records);
}

static void upgrade_free(struct upgrade *upgrade)
{
    g_string_chunk_free(upgrade->words);
    g_array_unref(upgrade->slots);
    g_array_unref(upgrade->places);
    g_array_unref(upgrade->metrics);
    g_hash_table_unref(upgrade->named);
    g_hash_table_unref(upgrade->records);
}

static void note_damage(const struct upgrade *upgrade, uint64_t id,
                        const char *what)
{
    AUTO_FREE char *line =
        id ? g_strdup_printf(IO_ARCHIVES "/%" PRIu64 " %s", id, what)
           : g_strdup(what);

    upgrade->damaged(upgrade->context, line);
}

static void note_id(struct upgrade *upgrade, uint64_t id)
{
    upgrade->names.header.next_id = MAX(upgrade->names.header.next_id, id + 1);
}

/* ---- The old names ---- */

static int old_table_open(const struct upgrade *upgrade,
                          struct io_file *table[2])
{
    const bool is_aside = upgrade->names.version == FORMAT_VERSION;
    int rc = upgrade->io->open(upgrade->io, is_aside ? OLD_NAMES : IO_NAMES_A,
                               IO_READ, IO_MMAP, &table[0]);

    if (!is_aside && (rc == 0 || rc == -ENOENT))
        rc = upgrade->io->open(upgrade->io, IO_NAMES_B, IO_READ, IO_MMAP,
                               &table[1]);
    for (size_t i = 0; i < 2; i++)
        file_advise(table[i], 0, file_size(table[i]), IO_ADVISE_KEEP);
    return !is_aside && rc == -ENOENT ? 0 : rc;
}

static uint64_t old_table_bytes(struct io_file *table[2])
{
    return MAX(file_size(table[0]), file_size(table[1]));
}

/* Where both copies are whole, it takes the later. */
static int old_table_read(struct io_file *table[2], uint64_t offset,
                          uint8_t sector[SECTOR_BYTES])
{
    const size_t order = offset == 0 ? 24 : 0; /* the tail, or as_of */
    uint8_t other[SECTOR_BYTES];
    int rc = file_read_around_damage(table[0], offset, sector, SECTOR_BYTES);

    if (rc == 0 &&
        (rc = file_read_around_damage(table[1], offset, other, SECTOR_BYTES)) ==
            0 &&
        is_sealed(other, SECTOR_BYTES, 0) &&
        (!is_sealed(sector, SECTOR_BYTES, 0) ||
         le64_get(*(le64 *)(other + order)) >
             le64_get(*(le64 *)(sector + order))))
        memcpy(sector, other, SECTOR_BYTES);
    return rc;
}

static int copy_names_aside(const struct upgrade *upgrade, struct error *err)
{
    AUTO(file_close_both) struct io_file *table[2] = { 0 };
    AUTO(file_close) struct io_file *copy = NULL;
    uint8_t sector[SECTOR_BYTES];
    int rc = old_table_open(upgrade, table);

    if (rc == 0)
        rc = upgrade->io->open(upgrade->io, OLD_NAMES, IO_CREATE, IO_PREAD,
                               &copy);
    if (rc == 0)
        rc = file_grow(copy, old_table_bytes(table), ALLOT_IN_FULL);
    for (uint64_t at = 0; rc == 0 && at < file_size(copy); at += sizeof sector)
        if ((rc = old_table_read(table, at, sector)) == 0)
            rc = file_write(copy, at, sector, sizeof sector);

    /* After a kill, any of the old store may be only in memory. */
    if (rc == 0)
        rc = upgrade->io->sync_all(upgrade->io);
    return rc < 0 ? error_system(err, -rc, "copy the names") : 0;
}

static bool read_entry(struct upgrade *upgrade, struct cursor *in,
                       uint64_t as_of)
{
    const uint32_t slot = get_u32(in);
    struct directory_entry entry = { .id = get_u64(in) };

    entry.parent = get_u64(in);
    entry.metric = get_u64(in);
    entry.owner.uid = get_u32(in);
    entry.owner.gid = get_u32(in);
    entry.owner.mode = get_u32(in);
    entry.modified = (usec)get_u64(in);
    entry.name.length = get_u8(in);

    const char *name = (const char *)get_bytes(in, entry.name.length);
    if (in->overrun || (entry.id | entry.metric) > INT64_MAX / 4 ||
        slot > (uint64_t)upgrade->slots->len + SLOT_REACH)
        return false;
    note_id(upgrade, MAX(entry.id, entry.metric));
    g_array_set_size(upgrade->slots, MAX(upgrade->slots->len, slot + 1));

    struct old_slot *known =
        &g_array_index(upgrade->slots, struct old_slot, slot);
    entry.name.text = g_string_chunk_insert_len(upgrade->words, name,
                                                (gssize)entry.name.length);
    if (as_of >= known->as_of)
        *known = (struct old_slot){ entry, as_of };
    return true;
}

static int read_names(struct upgrade *upgrade, struct error *err)
{
    AUTO(file_close_both) struct io_file *table[2] = { 0 };
    uint8_t sector[SECTOR_BYTES];
    uint64_t written = UINT64_MAX; /* slots */
    int rc = old_table_open(upgrade, table);

    for (uint64_t n = 0; rc == 0 && n <= old_table_bytes(table) / sizeof sector;
         n++) {
        struct cursor in = cursor_over(sector, sizeof sector);

        rc = old_table_read(table, n * sizeof sector, sector);
        if (!is_sealed(sector, sizeof sector, 0)) {
            upgrade->is_damaged |= n <= written;
        } else if (n > 0) {
            const uint64_t as_of = get_u64(&in);

            read_entry(upgrade, &in, as_of);
        } else {
            get_bytes(&in, MAGIC_BYTES + sizeof(le32));
            written = get_u32(&in);
            upgrade->names.header.store_id = get_u64(&in);
            upgrade->tail = get_u64(&in) % (INT64_MAX / 4);
            note_id(upgrade, get_u64(&in) % (INT64_MAX / 4));
        }
    }
    if (upgrade->is_damaged)
        note_damage(upgrade, 0, "the table of names is damaged in both copies");
    return rc < 0 ? error_system(err, -rc, "read the names") : 0;
}

static void sort_record(void *context, const struct record *record)
{
    struct upgrade *upgrade = context;
    const unsigned type = record->type;
    struct cursor in = record->payload;

    while (type == OLD_RECORD_ENTRIES &&
           read_entry(upgrade, &in, record->position))
        continue;
    if (type < OLD_RECORD_CREATE || type > OLD_RECORD_AMENDMENT)
        return;
    const uint64_t id =
        type == OLD_RECORD_CREATE ? get_u64(&in) : get_varint(&in);
    struct old_records *records = g_hash_table_lookup(upgrade->records, &id);

    if (!records) {
        records = g_memdup2(&(struct old_records){ .id = id }, sizeof *records);
        g_hash_table_add(upgrade->records, records);
    }
    records->has_creation |= type == OLD_RECORD_CREATE;
    put_u8(&records->bytes, (uint8_t)type);
    put_span(&records->bytes, (struct span){ (const char *)record->payload.at,
                                             record->payload.left });
}

/* The new journal starts beyond all that the old one has. */
static int read_journal(struct upgrade *upgrade, struct error *err)
{
    struct replay_survey survey;

    if (replay_journal(upgrade->io, upgrade->tail, sort_record, upgrade,
                       &survey, err) < 0)
        return error_result(err);
    upgrade->names.header.tail = survey.beyond;
    if (survey.damaged_bytes) {
        note_damage(
            upgrade, 0,
            "a part of the journal is damaged; the samples that were there are "
            "unknown");
        upgrade->is_damaged = true;
    }
    return 0;
}

/* With damage, a file without a name may be one whose name is lost. */
static void list_metrics(struct upgrade *upgrade)
{
    GArray *ids = upgrade->metrics;
    guint kept = 0;

    g_array_sort(upgrade->slots, by_number);
    for (guint i = 0; i < upgrade->slots->len; i++) {
        uint64_t *id =
            &g_array_index(upgrade->slots, struct old_slot, i).entry.metric;

        g_array_append_val(ids, *id);
        g_hash_table_add(upgrade->named, id);
    }
    for (guint i = 0; i < upgrade->places->len; i++) {
        const struct old_place *place =
            &g_array_index(upgrade->places, struct old_place, i);

        note_id(upgrade, place->first + place->count);
        for (uint64_t id = place->first;
             upgrade->is_damaged && id < place->first + place->count; id++)
            g_array_append_val(ids, id);
    }
    g_array_sort(ids, by_number);
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint64_t, i) >
            (kept ? g_array_index(ids, uint64_t, kept - 1) : 0))
            g_array_index(ids, uint64_t, kept++) =
                g_array_index(ids, uint64_t, i);
    g_array_set_size(ids, kept);
}

/* ---- The metrics ---- */

/* Each gets a file, if only for its heads, which have all that the names need.
 * Returns its size, or a negative errno. */
static int64_t write_file(const struct upgrade *upgrade,
                          const struct old_metric *metric, struct error *err)
{
    const struct definition *definition = metric->image->definition;
    AUTO(buf_free) struct buf bytes = { 0 };
    AUTO(metric_file_close)
    struct metric_file file = { upgrade->io, definition,
                                .entry = metric_entry_for(definition, &bytes) };

    file.entry.id = file.entry.base.file = metric->id;
    file.entry.earlier = metric->earlier;
    file.entry.changed = metric->changed;
    file.entry.base.floating = metric->floating;
    if (metric_file_open(&file, IO_CREATE, IO_PREAD, err) < 0 ||
        metric_file_add(&file, metric->image, 0, err) < 0)
        return error_result(err);
    return (int64_t)metric_file_bytes(&file);
}

static int read_metric(const struct upgrade *upgrade,
                       const struct old_place *place, struct old_metric *metric,
                       struct error *err)
{
    const struct old_records *records =
        g_hash_table_lookup(upgrade->records, &metric->id);

    if ((place &&
         old_file_read(upgrade->io, place, !records || !records->has_creation,
                       metric, err) < 0) ||
        old_journal_redo(
            records ? cursor_over(records->bytes.data, records->bytes.size)
                    : (struct cursor){ 0 },
            metric, err) < 0)
        return error_wrap(err, IO_ARCHIVES "/%" PRIu64, metric->id);
    if (records)
        metric->changed = upgrade->now;
    return 0;
}

/* After a wrong clock, the old file still has rows that the leap pushed out.
 * They become an earlier metric, for winding back. Returns as write_file(). */
static int64_t write_with_past(struct upgrade *upgrade,
                               const struct old_place *place,
                               struct old_metric *metric, struct error *err)
{
    const usec last_update = metric->image->state->last_update;
    AUTO(old_metric_free)
    struct old_metric past = { metric->id, .until = upgrade->now };

    if (last_update - upgrade->now >
            SECONDS(MAX(metric->image->definition->step, USUAL_LEAD)) &&
        read_metric(upgrade, place, &past, err) < 0)
        return error_result(err);
    if (past.image && image_has_rows_older_than(past.image, last_update))
        metric->earlier = past.id = upgrade->names.header.next_id;

    const int64_t bytes = write_file(upgrade, metric, err);

    if (bytes < 0 || !metric->earlier)
        return bytes;
    if (write_file(upgrade, &past, err) < 0)
        return error_result(err);
    note_id(upgrade, past.id);
    return 2 * bytes;
}

/* `place` may be NULL. Returns as write_file(); 0 if nothing can be read. */
static int64_t convert(struct upgrade *upgrade, uint64_t id,
                       const struct old_place *place, struct error *err)
{
    AUTO(old_metric_free) struct old_metric metric = { id, .until = INT64_MAX };

    if (read_metric(upgrade, place, &metric, err) < 0)
        return error_result(err);
    if (metric.is_damaged)
        note_damage(upgrade, id, "has damaged parts, which become unknown");
    if (!metric.image && place &&
        (!place->cell_bytes || g_hash_table_contains(upgrade->named, &id)))
        note_damage(upgrade, id, "has no head that can be read");
    return metric.image && !upgrade->only_checks
               ? write_with_past(upgrade, place, &metric, err)
               : 0;
}

/* Notes that all below that id are done, and removes their old files. */
static int end_batch(struct upgrade *upgrade, uint64_t below, guint *next_place,
                     struct error *err)
{
    if (upgrade->only_checks)
        return 0;
    const int rc = upgrade->io->sync_all(upgrade->io);

    upgrade->names.header.upgraded_below =
        MAX(upgrade->names.header.upgraded_below, below);
    if (rc < 0 || names_void(upgrade->io, upgrade->names.header, err) < 0)
        return rc < 0 ? error_system(err, -rc, "sync") : error_result(err);
    for (; *next_place < upgrade->places->len; ++*next_place) {
        const struct old_place *place =
            &g_array_index(upgrade->places, struct old_place, *next_place);

        if (place->first + place->count > below)
            break;
        if (*place->name.text)
            upgrade->io->remove(upgrade->io, place->name.text);
    }
    return 0;
}

static int convert_all(struct upgrade *upgrade, struct error *err)
{
    struct old_place *place = (struct old_place *)(void *)upgrade->places->data;
    guint at = 0, removed = 0;
    int64_t batch = 0;

    for (guint i = 0; i < upgrade->metrics->len; i++) {
        const uint64_t id = g_array_index(upgrade->metrics, uint64_t, i);

        while (at < upgrade->places->len &&
               place[at].first + place[at].count <= id)
            at++;
        struct old_place *own =
            at < upgrade->places->len && place[at].first <= id ? &place[at]
                                                               : NULL;
        if (id < upgrade->names.header.upgraded_below)
            continue;

        int64_t bytes = convert(upgrade, id, own, err);
        if ((bytes == -ENOSPC || bytes == -EDQUOT) &&
            end_batch(upgrade, id, &removed, err) == 0)
            bytes = convert(upgrade, id, own, err);
        if (bytes < 0)
            return error_result(err);
        if (bytes == 0 && own && !own->cell_bytes)
            own->name.text[0] = '\0'; /* it is left as it is */
        batch += bytes;
        if (batch >= BATCH_BYTES &&
            (batch = 0, end_batch(upgrade, id + 1, &removed, err)) < 0)
            return error_result(err);
    }
    return end_batch(upgrade, INT64_MAX / 2, &removed, err);
}

/* ---- The new names ---- */

struct naming {
    struct upgrade *upgrade;
    struct names_writer *writer;
    struct error *err;
    int failure;
    uint64_t parent; /* of nameless metrics; with none, lost+found takes them */
};

static int refuse_head(void *context, struct error *err)
{
    (void)context;
    return error_set(err, EIO, "a new file cannot be read");
}

/* The entry in a head lacks its gist. What is not on disk keeps no file. */
static void name_metric(void *context, const struct metric_entry *found)
{
    struct naming *naming = context;
    struct metric_entry entry = *found;
    struct cursor in = cursor_over(entry.shape.text, entry.shape.length);
    AUTO(definition_releasep) const struct definition *definition = NULL;
    AUTO(metric_file_close)
    struct metric_file file = { naming->upgrade->io, .entry = entry,
                                .salvage = refuse_head };
    AUTO_FREE struct state *state = NULL;
    AUTO(buf_free) struct buf gist = { 0 };

    naming->failure = definition_decode(&in, &definition, naming->err);
    file.definition = definition;
    if (naming->failure < 0 ||
        (naming->failure =
             metric_file_open(&file, IO_READ, IO_PREAD, naming->err)) < 0 ||
        (naming->failure =
             metric_file_read_state(&file, false, &state, naming->err)) < 0)
        return;
    if (mode_is_on_disk(definition->mode) && !definition->view)
        gist_encode(definition, state, &gist);
    else
        entry.base = (struct base){ .until = entry.base.until,
                                    .floating = entry.base.floating };
    entry.gist = (struct span){ gist.data, gist.size };
    entries_put_metric(&naming->writer->entries, &entry);

    AUTO_FREE char *number = g_strdup_printf("%" PRIu64, entry.id);

    if (entry.earlier && !naming->parent)
        g_array_append_val(naming->upgrade->metrics, entry.earlier);
    if (!g_hash_table_contains(naming->upgrade->named, &entry.id))
        entries_put_directory(
            &naming->writer->entries,
            &(struct directory_entry){
                .id = naming->upgrade->names.header.next_id++,
                .parent = naming->parent,
                .metric = entry.id,
                .owner = { geteuid(), getegid(), 0700 },
                .modified = entry.changed,
                .name = span_of(naming->parent ? number : "") });
    names_flush(naming->writer);
}

static int write_names(struct upgrade *upgrade, struct error *err)
{
    AUTO(names_writer_free)
    struct names_writer writer = { &upgrade->names, .anew = true };
    struct naming naming = { upgrade, &writer, .err = err };
    const struct entry_reader reader = { .metric = name_metric,
                                         .context = &naming };
    const guint first_earlier = upgrade->metrics->len;
    struct directory_entry batch = { upgrade->names.header.next_id++,
                                     .parent = TRASH_ID,
                                     .owner = { geteuid(), getegid(), 0700 },
                                     .modified = upgrade->now,
                                     .name = span_of("wrong-clock") };

    if (names_begin(&writer, err) < 0)
        return error_result(err);
    for (guint i = 0; i < upgrade->metrics->len && naming.failure >= 0; i++) {
        naming.parent = i < first_earlier ? 0 : batch.id;

        const int rc = metric_file_recall(
            upgrade->io,
            &(struct base){ .file =
                                g_array_index(upgrade->metrics, uint64_t, i) },
            &reader, &(uint64_t){ 0 });

        if (rc < 0 && rc != -ENOENT)
            return error_system(err, -rc, "read a new file");
    }
    if (naming.failure < 0)
        return error_result(err);
    for (guint i = 0; i < upgrade->slots->len; i++) {
        const struct directory_entry *entry =
            &g_array_index(upgrade->slots, struct old_slot, i).entry;

        if (entry->id == TRASH_ID)
            batch.modified = entry->modified; /* the trash's own time */
        if (entry->id)
            entries_put_directory(&writer.entries, entry);
        names_flush(&writer);
    }

    /* Even if it is gone: a store that has lost all its names needs a table. */
    batch.is_gone = !naming.parent;
    entries_put_directory(&writer.entries, &batch);
    return names_commit(&writer, upgrade->names.header, err);
}

/* ---- All of it ---- */

static int note_file(void *context, const char *name)
{
    struct upgrade *upgrade = context;
    struct old_place place;

    if (old_place_of_name(name, &place))
        g_array_append_val(upgrade->places, place);
    return 0;
}

static int run(struct upgrade *upgrade, struct error *err)
{
    const bool writes = !upgrade->only_checks;

    if (upgrade->names.version < FORMAT_VERSION) {
        upgrade->names.header = (struct names_header){ 0 };
        if (writes && copy_names_aside(upgrade, err) < 0)
            return error_result(err);
    }
    g_array_sort(upgrade->places, by_number);
    if (read_names(upgrade, err) < 0 || read_journal(upgrade, err) < 0 ||
        (writes && names_void(upgrade->io, upgrade->names.header, err) < 0))
        return error_result(err);
    if (writes)
        upgrade->io->remove(upgrade->io, IO_CATALOG);
    list_metrics(upgrade);
    if (convert_all(upgrade, err) < 0)
        return error_result(err);
    return writes ? write_names(upgrade, err) : 0;
}

int upgrade_if_old(struct io *io, bool only_checks, usec now,
                   void (*damaged)(void *context, const char *line),
                   void *context, struct error *err)
{
    AUTO(upgrade_free)
    struct upgrade upgrade = {
        io,
        only_checks,
        MAX(now, USEC_EARLIEST),
        damaged,
        context,
        .slots = g_array_new(false, true, sizeof(struct old_slot)),
        .words = g_string_chunk_new(4096),
        .places = g_array_new(false, false, sizeof(struct old_place)),
        .records = g_hash_table_new_full(g_int64_hash, g_int64_equal,
                                         records_free, NULL),
        .metrics = g_array_new(false, false, sizeof(uint64_t)),
        .named = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    const struct names *names = &upgrade.names;
    AUTO(file_close) struct io_file *aside = NULL;

    if (names_read_header(io, &upgrade.names, err) < 0)
        return error_result(err);

    int rc = io->open(io, OLD_NAMES, IO_READ, IO_PREAD, &aside);
    const bool is_done = names->version == FORMAT_VERSION &&
                         (names->header.length > 0 || rc == -ENOENT);
    if (!is_done && (rc == 0 || rc == -ENOENT))
        rc = io->list(io, IO_ARCHIVES, note_file, &upgrade);
    if (rc < 0 && rc != -ENOENT)
        return error_system(err, -rc, "look for an older format");

    const bool is_due =
        !is_done && (names->version > 0 || upgrade.places->len > 0);
    if (is_due && run(&upgrade, err) < 0)
        return error_wrap(err, "upgrade");

    /* Only the names' own sync makes them sure. */
    if ((is_due || aside) && !only_checks && names_confirm(names, err) == 0)
        io->remove(io, OLD_NAMES);
    return is_due || (aside && !only_checks);
}
