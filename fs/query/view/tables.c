/* Conditions on `path` and `source` are met here and not by SQLite, so that
 * only the metrics that they name are read. `data` comes in order of time or of
 * path, whichever spares SQLite a sort. */
#include "fs/query/view/tables.h"

#include <ctype.h>

#include "fs/query/view/place.h"
#include "store/base/cleanup.h"
#include "store/base/container.h"

/* SQLite needs the key to join the scans of an OR. */
#define SCHEMA(columns, key)                                                   \
    "CREATE TABLE x(" columns ", options HIDDEN, PRIMARY KEY(" key             \
    ")) WITHOUT ROWID"

enum {
    NONE = -2, /* -1 is the rowid */
    MAX_CONDITIONS = 16,
};

static const struct table_kind kinds[] = {
    { "data",
      SCHEMA("time INTEGER, path TEXT, source TEXT, value REAL",
             "time, path, source"),
      DATA_PATH, DATA_SOURCE, 4, NULL },
    { "samples", SCHEMA(SAMPLES_COLUMNS, "time, path, source"), 1, 2, 4,
      batches_samples },
    { "summary", SCHEMA(SUMMARY_COLUMNS, "path, source"), 0, 1, 14,
      batches_summary },
    { "metrics", SCHEMA(METRICS_COLUMNS, "path"), 0, NONE, 5, batches_metrics },
};

struct relation {
    sqlite3_vtab base;
    const struct table_kind *kind;
    struct run *run;
};

/* ---- Planning ---- */

/* SQLite adds a range to a GLOB, and tests each row again unless we meet both.
 */
static char letter_of_comparison(sqlite3_index_info *info, int i)
{
    const bool is_plain =
        sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0;

    switch (info->aConstraint[i].op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return is_plain ? KEY_IS : 0;
    case SQLITE_INDEX_CONSTRAINT_GE:
        return is_plain ? KEY_FROM : 0;
    case SQLITE_INDEX_CONSTRAINT_LT:
        return is_plain ? KEY_BEFORE : 0;
    case SQLITE_INDEX_CONSTRAINT_GLOB:
        return KEY_GLOB;
    case SQLITE_INDEX_CONSTRAINT_LIKE:
        return KEY_LIKE;
    default:
        return 0;
    }
}

/* The letter for a condition that a scan can meet, or 0. */
static char letter_of(const struct table_kind *kind, sqlite3_index_info *info,
                      int i)
{
    const int column = info->aConstraint[i].iColumn;
    const char letter = letter_of_comparison(info, i);

    if (column == kind->path)
        return letter;
    if (column == kind->source)
        return (char)toupper(letter);
    if (letter == KEY_IS && column == kind->options)
        return KEY_OPTIONS;
    return letter == KEY_IS && column == DATA_TIME && !kind->load ? KEY_TIME_IS
                                                                  : 0;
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

/* idxStr has a letter for each argument of place_begin(), and idxNum says
 * whether the scan goes by time. */
static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const struct relation *relation =
        CONTAINER_OF(table, struct relation, base);
    const struct table_kind *kind = relation->kind;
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
        rows /= letter == KEY_IS || letter == KEY_TIME_IS ? 1000 : 4;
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

/* ---- Coming and going ---- */

static int connect_table(sqlite3 *db, void *context, int count,
                         const char *const *words, sqlite3_vtab **out,
                         char **message)
{
    struct run *run = context;
    const struct table_kind *kind = kinds;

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

    return place_open(relation->run, relation->kind, out);
}

int tables_add(sqlite3 *db, struct run *run)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = place_close,
        .xFilter = place_begin,
        .xNext = place_advance,
        .xEof = place_has_ended,
        .xColumn = place_give,
    };
    int result = SQLITE_OK;

    for (size_t i = 0; i < COUNT_OF(kinds) && result == SQLITE_OK; i++)
        result = sqlite3_create_module(db, kinds[i].name, &module, run);
    return result;
}
