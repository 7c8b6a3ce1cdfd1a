/* A join asks its inner table again for each row of the outer one. So a scan
 * that has ended is kept, with its batch, for the next that has its key. */
#include "fs/query/view/place.h"

#include <xxhash.h>

#include "store/base/cleanup.h"
#include "store/base/container.h"

#define MAX_IDLE_BYTES (BUDGET_BYTES / 4)

struct place {
    sqlite3_vtab_cursor base;
    const struct table_kind *kind;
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

void place_forget_scans(struct run *run)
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
        place_forget_scans(run);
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

int place_begin(sqlite3_vtab_cursor *cursor, int by_time, const char *letters,
                int count, sqlite3_value **values)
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

int place_advance(sqlite3_vtab_cursor *cursor)
{
    struct place *place = place_of(cursor);

    if (place->kind->load)
        place->cell += (size_t)place->kind->options - 1;
    else if (++place->series < place->series_end)
        return SQLITE_OK;
    place->row++;
    return settle(place);
}

int place_has_ended(sqlite3_vtab_cursor *cursor)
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
int place_give(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column)
{
    const struct place *place = place_of(cursor);
    const struct table_kind *kind = place->kind;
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

int place_open(struct run *run, const struct table_kind *kind,
               sqlite3_vtab_cursor **out)
{
    struct place *place = calloc(1, sizeof *place);

    if (!place)
        return SQLITE_NOMEM;
    place->kind = kind;
    place->run = run;
    *out = &place->base;
    return SQLITE_OK;
}

int place_close(sqlite3_vtab_cursor *cursor)
{
    keep_scan(place_of(cursor));
    free(place_of(cursor));
    return SQLITE_OK;
}
