/* Conditions on `path` and `source` are met here and not by SQLite, so that
 * only the metrics that they name are read. `data` comes in order of time or of
 * path, whichever spares SQLite a sort.
 *
 * A join asks its inner table again for each row of the outer one. So a scan
 * that has ended is kept, with its batch, for the next that has its key. */
#include "fs/query/view/tables.h"

#include <xxhash.h>

#include "fs/query/view/batches.h"
#include "store/base/cleanup.h"
#include "store/base/container.h"

#define MAX_IDLE_BYTES (BUDGET_BYTES / 4)

/* SQLite needs the key to join the scans of an OR. */
#define SCHEMA(columns, key)                                                   \
    "CREATE TABLE x(" columns ", options HIDDEN, PRIMARY KEY(" key             \
    ")) WITHOUT ROWID"

enum {
    NONE = -2, /* -1 is the rowid */
    MAX_CONDITIONS = 16,
};

enum data_column {
    DATA_TIME,
    DATA_PATH,
    DATA_SOURCE,
    DATA_VALUE,
};

static const struct kind {
    const char *name, *schema;
    int path, source, options; /* columns */
    batches_fn *load;          /* NULL for `data` */
} kinds[] = {
    { "data",
      SCHEMA("time INTEGER, path TEXT, source TEXT, value REAL",
             "time, path, source"),
      DATA_PATH, DATA_SOURCE, 4, NULL },
    { "samples", SCHEMA(SAMPLES_COLUMNS, "time, path, source"), 1, 2, 4,
      batches_samples },
    { "summary", SCHEMA(SUMMARY_COLUMNS, "path, source"), 0, 1, 11,
      batches_summary },
    { "metrics", SCHEMA(METRICS_COLUMNS, "path"), 0, NONE, 5, batches_metrics },
};

struct relation {
    sqlite3_vtab base;
    const struct kind *kind;
    struct run *run;
};

struct place {
    sqlite3_vtab_cursor base;
    const struct kind *kind;
    struct run *run;
    struct scan *scan;
    size_t member;
    bool ended;
    size_t cell; /* the first of the row, but for `data` */

    /* In `data`. */
    int64_t first, row, last, time;
    size_t offset; /* of the row in the batch */
    const struct series *series, *series_end;
};

static struct place *place_of(sqlite3_vtab_cursor *cursor)
{
    return CONTAINER_OF(cursor, struct place, base);
}

/* ---- Scans that are kept ---- */

void tables_forget(struct run *run)
{
    for (size_t i = 0; i <= run->idle_scans.mask; i++) {
        for (struct hash_link *link = hash_table_chain(&run->idle_scans, i);
             link;) {
            struct scan *scan = CONTAINER_OF(link, struct scan, link);

            link = link->next;
            scan_free(scan);
        }
    }
    hash_table_free(&run->idle_scans);
    run->idle_scans = (struct hash_table){ 0 };
    run->idle_bytes = 0;
}

static void keep_scan(struct place *place)
{
    struct scan *scan = TAKE(place->scan);
    struct run *run = place->run;

    if (!scan)
        return;
    if (run->idle_bytes > MAX_IDLE_BYTES)
        tables_forget(run);
    run->idle_bytes += scan->roster_bytes + scan->bytes;
    hash_table_add(&run->idle_scans, &scan->link,
                   XXH3_64bits(scan->key.data, scan->key.size));
}

static int find_scan(struct place *place, struct buf *key, struct error *err)
{
    struct run *run = place->run;

    for (struct hash_link *link = hash_table_chain(
             &run->idle_scans, XXH3_64bits(key->data, key->size));
         link; link = link->next) {
        struct scan *scan = CONTAINER_OF(link, struct scan, link);

        if (scan->key.size == key->size &&
            memcmp(scan->key.data, key->data, key->size) == 0) {
            hash_table_remove(&run->idle_scans, link);
            run->idle_bytes -= scan->roster_bytes + scan->bytes;
            place->scan = scan;
            return 0;
        }
    }
    if (scan_new(run, key, &place->scan, err) < 0)
        return error_result(err);
    return place->kind->load ? 0 : batches_plan_data(place->scan, err);
}

/* ---- Planning ---- */

/* The letter for a condition that a scan can meet, or 0. */
static char letter_of(const struct kind *kind, sqlite3_index_info *info, int i)
{
    const int column = info->aConstraint[i].iColumn;
    const int op = info->aConstraint[i].op;
    const bool is_path = column == kind->path;
    const bool is_equality =
        op == SQLITE_INDEX_CONSTRAINT_EQ &&
        sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0;

    if (is_equality && column == kind->options)
        return KEY_OPTIONS;
    if (is_equality && column == DATA_TIME && !kind->load)
        return KEY_TIME_IS;
    if (!is_path && column != kind->source)
        return 0;
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB)
        return is_path ? KEY_PATH_GLOB : KEY_SOURCE_GLOB;
    if (op == SQLITE_INDEX_CONSTRAINT_LIKE)
        return is_path ? KEY_PATH_LIKE : KEY_SOURCE_LIKE;
    return is_equality ? is_path ? KEY_PATH_IS : KEY_SOURCE_IS : 0;
}

/* Whether the order wanted is by `first`, or by that and then `second`. */
static bool is_ordered(const sqlite3_index_info *info, int first, int second)
{
    for (int i = 0; i < info->nOrderBy; i++)
        if (i > 1 || info->aOrderBy[i].desc ||
            info->aOrderBy[i].iColumn != (i ? second : first))
            return false;
    return info->nOrderBy > 0;
}

/* So that a mistake in an argument shows when the view is written. */
static int check_options(struct run *run, sqlite3_index_info *info, int i)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    struct query query = { .end = USEC_LATEST };
    sqlite3_value *value;

    if (!run->request && sqlite3_vtab_rhs_value(info, i, &value) == SQLITE_OK &&
        sqlite3_value_text(value))
        return scan_take_options((const char *)sqlite3_value_text(value),
                                 usec_now(), &query, &run->err);
#else
    (void)run, (void)info, (void)i;
#endif
    return 0;
}

/* idxStr has a letter for each argument of begin_scan(), and idxNum says
 * whether the scan goes by time. */
static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const struct relation *relation =
        CONTAINER_OF(table, struct relation, base);
    const struct kind *kind = relation->kind;
    char letters[MAX_CONDITIONS + 2] = "";
    double rows = kind->load ? 1e4 : 1e7;
    int count = 0;

    for (int i = 0; i < info->nConstraint; i++) {
        const char letter = letter_of(kind, info, i);

        if (letter == KEY_OPTIONS && !info->aConstraint[i].usable)
            return SQLITE_CONSTRAINT;
        if (!letter || !info->aConstraint[i].usable ||
            (letter == KEY_OPTIONS ? strchr(letters, letter) != NULL
                                   : count >= MAX_CONDITIONS))
            continue;
        if (letter == KEY_OPTIONS && check_options(relation->run, info, i) < 0)
            return SQLITE_ERROR;
        letters[count++] = letter;
        info->aConstraintUsage[i].argvIndex = count;
        info->aConstraintUsage[i].omit = letter != KEY_TIME_IS;
        rows /= letter == KEY_PATH_IS || letter == KEY_TIME_IS ? 1000 : 4;
    }
    const bool by_time =
        !kind->load && (is_ordered(info, DATA_TIME, DATA_PATH) ||
                        strchr(letters, KEY_TIME_IS));

    info->idxNum = by_time;
    info->orderByConsumed =
        by_time ? is_ordered(info, DATA_TIME, DATA_PATH)
                : is_ordered(info, kind->path, kind->load ? NONE : DATA_TIME);
    info->estimatedCost = rows;
    info->estimatedRows = (sqlite3_int64)rows + 1;
    info->idxStr = sqlite3_mprintf("%s", letters);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

/* ---- Reading ---- */

/* Goes to the first cell of `data` at or after the place's member and row. */
static int settle_in_data(struct place *place, struct error *err)
{
    struct scan *scan = place->scan;

    for (; place->member < roster_count(&scan->roster);
         place->member = scan->to, place->row = place->first) {
        if (place->row <= place->last &&
            batches_load_data(scan, place->member, place->row, err) < 0)
            return error_result(err);
        if (place->first > place->last)
            break;
        if (place->row > place->last || scan->series.size == 0)
            continue;
        place->series = (const void *)scan->series.data;
        place->series_end =
            place->series + scan->series.size / sizeof *place->series;
        place->offset = (size_t)(place->row - scan->first);
        place->time = grid_end(&scan->plan.grid, place->row);
        return 0;
    }
    place->ended = true;
    return 0;
}

/* Goes to the first row of another table at or after the place's cell. */
static int settle_in_cells(struct place *place, struct error *err)
{
    struct scan *scan = place->scan;

    for (; place->member < roster_count(&scan->roster);
         place->member++, place->cell = 0) {
        if (scan->to != place->member + 1) {
            scan_unload(scan);
            if (place->kind->load(scan,
                                  roster_member(&scan->roster, place->member),
                                  err) < 0 ||
                cells_check(&scan->cells, err) < 0 ||
                scan_charge(scan, cells_bytes(&scan->cells), err) < 0)
                return error_result(err);
            scan->from = place->member;
            scan->to = place->member + 1;
        }
        if (place->cell < cells_count(&scan->cells))
            return 0;
    }
    place->ended = true;
    return 0;
}

static int settle(struct place *place)
{
    struct error err;

    if ((place->kind->load ? settle_in_cells : settle_in_data)(place, &err) ==
        0)
        return SQLITE_OK;
    place->run->err = err;
    return SQLITE_ERROR;
}

/* Narrows the place to the row that could have that time. */
static void seek_time(struct place *place, sqlite3_value *value)
{
    const double time = sqlite3_value_double(value);
    const int64_t row = time > 0 && time <= (double)usec_seconds(USEC_LATEST)
                            ? grid_row(&place->scan->plan.grid, (int64_t)time)
                            : 0;

    place->first = row > place->first ? row : place->first;
    place->last = row < place->last ? row : place->last;
}

static int begin_scan(sqlite3_vtab_cursor *cursor, int by_time,
                      const char *letters, int count, sqlite3_value **values)
{
    struct place *place = place_of(cursor);
    AUTO(buf_free) struct buf key = { 0 };
    struct error err;

    keep_scan(place);
    place->member = place->cell = 0;
    place->ended = false;
    buf_printf(&key, "%c%s%c", KEY_TABLE, place->kind->name, '\0');
    if (by_time)
        buf_add(&key, (char[]){ KEY_BY_TIME, '\0' }, 2);
    for (int i = 0; i < count; i++) {
        if (letters[i] == KEY_TIME_IS)
            continue;
        const char *text = (const char *)sqlite3_value_text(values[i]);

        place->ended |= !text; /* nothing equals NULL */
        buf_add_char(&key, letters[i]);
        buf_add(&key, text ? text : "", text ? strlen(text) + 1 : 1);
    }
    if (place->ended)
        return SQLITE_OK;
    if (buf_check(&key, &err) < 0 || find_scan(place, &key, &err) < 0) {
        place->run->err = err;
        return SQLITE_ERROR;
    }
    place->first = place->scan->plan.first;
    place->last = place->scan->plan.last;
    for (int i = 0; i < count; i++)
        if (letters[i] == KEY_TIME_IS)
            seek_time(place, values[i]);
    place->row = place->first;
    return settle(place);
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    struct place *place = place_of(cursor);

    if (place->kind->load)
        place->cell += (size_t)place->kind->options - 1;
    else if (++place->series < place->series_end)
        return SQLITE_OK;
    place->row++;
    return settle(place);
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    return place_of(cursor)->ended;
}

static void give_cell(sqlite3_context *call, const struct cells *cells,
                      size_t index)
{
    const struct cell cell = cells_at(cells, index);

    if (cell.type == CELL_INTEGER)
        sqlite3_result_int64(call, cell.integer);
    else if (cell.type == CELL_REAL)
        sqlite3_result_double(call, cell.real);
    else if (cell.type == CELL_TEXT)
        run_give_text(call, cells_text(cells, index), -1);
}

/* A result that is not set is NULL, and so is NaN. */
static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *call,
                       int column)
{
    const struct place *place = place_of(cursor);
    const struct kind *kind = place->kind;
    const struct series *series = place->series;

    if (!kind->load && column == DATA_TIME)
        sqlite3_result_int64(call, place->time);
    else if (!kind->load && column == DATA_VALUE)
        sqlite3_result_double(call,
                              series->cells[place->offset * series->stride]);
    else if (column == kind->options)
        run_give_text(call, scan_key_text(place->scan, KEY_OPTIONS), -1);
    else if (!kind->load)
        run_give_text(call, column == DATA_PATH ? series->path : series->source,
                      -1);
    else if (column == kind->path)
        run_give_text(
            call, roster_member(&place->scan->roster, place->member)->path, -1);
    else
        give_cell(call, &place->scan->cells,
                  place->cell + (size_t)(column - (column > kind->path)));
    return SQLITE_OK;
}

/* ---- Coming and going ---- */

static int connect_table(sqlite3 *db, void *context, int count,
                         const char *const *words, sqlite3_vtab **out,
                         char **message)
{
    struct run *run = context;
    const struct kind *kind = kinds;

    (void)count;
    (void)message;
    while (strcmp(kind->name, words[0]) != 0)
        kind++;
    run->declaring = true;
    const int declared = sqlite3_declare_vtab(db, kind->schema);
    run->declaring = false;
    if (declared != SQLITE_OK)
        return declared;

    struct relation *relation = calloc(1, sizeof *relation);
    if (!relation)
        return SQLITE_NOMEM;
    relation->kind = kind;
    relation->run = run;
    *out = &relation->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(CONTAINER_OF(table, struct relation, base));
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    const struct relation *relation =
        CONTAINER_OF(table, struct relation, base);
    struct place *place = calloc(1, sizeof *place);

    if (!place)
        return SQLITE_NOMEM;
    place->kind = relation->kind;
    place->run = relation->run;
    *out = &place->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    keep_scan(place_of(cursor));
    free(place_of(cursor));
    return SQLITE_OK;
}

int tables_add(sqlite3 *db, struct run *run)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = begin_scan,
        .xNext = next_row,
        .xEof = has_ended,
        .xColumn = give_column,
    };
    int result = SQLITE_OK;

    for (size_t i = 0; i < COUNT_OF(kinds) && result == SQLITE_OK; i++)
        result = sqlite3_create_module(db, kinds[i].name, &module, run);
    return result;
}
