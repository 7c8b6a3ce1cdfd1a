/* Each run has a connection of its own, to a database that is empty but for the
 * virtual tables. Nothing else can be read there, and nothing written. */
#include "fs/query/view/run.h"

#include "store/base/decimal.h"
#include "store/base/output.h"

enum {
    MAX_VALUE_BYTES = 65536,
    MAX_PATTERN_BYTES = 1024,
    MAX_NESTING = 200,
    STEPS_BETWEEN_CHECKS = 10000,
    MOST_DEFAULT_ROWS = 1000,
};

#define CHECK_TIME SECONDS(5)

static const char only_select[] =
    "a view is one SELECT, of the tables data, samples, summary and metrics";

int64_t run_default_step(usec start, usec end)
{
    static const int64_t steps[] = { 60, 300, 3600, 86400 };
    size_t i = 0;

    while (i + 1 < COUNT_OF(steps) &&
           usec_seconds(end - start) > steps[i] * MOST_DEFAULT_ROWS)
        i++;
    return steps[i];
}

struct node *run_find(const struct run *run, const char *path, size_t length)
{
    struct node *node = NULL;
    struct error ignored;

    paths_find(run->request->service, path, length, run->request->who, &node,
               &ignored);
    return node;
}

static enum totalling totalling_of(const char *sql)
{
#define CONDITION "(path|source)\\s*(=|GLOB|LIKE)\\s*'[^']*'\\s*"
    static const char form[] =
        "^\\s*SELECT\\s+time\\s*,\\s*(sum|avg)\\(value\\)(\\s*[*/]\\s*[\\d.]+)*"
        "(\\s+AS\\s+(?!time\\b)\\w+)?\\s+FROM\\s+data(\\('[^']*'\\))?\\s+"
        "(WHERE\\s+" CONDITION "(AND\\s+" CONDITION "){0,3})?"
        "GROUP\\s+BY\\s+time(\\s+ORDER\\s+BY\\s+time)?[\\s;]*$";
    g_auto(GStrv) parts =
        g_regex_split_simple(form, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);

    if (!parts[0] || !parts[1])
        return TOTAL_NOT;
    return strcasecmp(parts[1], "sum") == 0 ? TOTAL_SUM : TOTAL_AVERAGE;
}

static void run_end(struct run *run)
{
    sqlite3_finalize(run->statement);
    sqlite3_close(run->db);
    g_clear_pointer(&run->idle_scans, g_hash_table_unref);
    g_clear_pointer(&run->labelled, g_hash_table_unref);
    budget_watch(NULL);
}

static bool begins(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_allowed(int action, const char *table, const char *name)
{
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return true;
    case SQLITE_READ:
        return !begins(table, "pragma_");
    case SQLITE_UPDATE: /* asked on declaring json_each, and never done */
        return strcmp(table, "sqlite_master") == 0;
    case SQLITE_FUNCTION:
        return !begins(name, "load_extension") && !begins(name, "fts") &&
               !begins(name, "rtree");
    default:
        return false;
    }
}

static int authorize(void *context, int action, const char *table,
                     const char *name, const char *database, const char *view)
{
    struct run *run = context;

    (void)database;
    (void)view;
    if (run->declaring || is_allowed(action, table, name))
        return SQLITE_OK;
    error_format(&run->err, EINVAL, "not authorized: %s", only_select);
    return SQLITE_DENY;
}

static int look_up_from_work(void *context)
{
    struct run *run = context;

    return budget_check(run, &run->err) < 0;
}

/* Our own reasons come first: SQLite knows them only as a lack of memory. */
static int refuse(const struct run *run, struct error *err)
{
    if (budget_check(run, err) < 0)
        return error_result(err);
    if (run->err.code)
        return error_set(err, run->err.code, "%s", run->err.text);
    return error_set(err, EINVAL, "%s", sqlite3_errmsg(run->db));
}

static int connect_tables(struct run *run, struct error *err)
{
    static const char *modules[] = { "json_each", "json_tree", NULL };
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

    if (sqlite3_open_v2(":memory:", &run->db, flags, NULL) != SQLITE_OK)
        return refuse(run, err);

    sqlite3 *db = run->db;

    /* Without DQS_DML off, a misspelt "column" would pass for a string. */
    if (sqlite3_exec(db, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL) ||
        sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL) ||
        sqlite3_drop_modules(db, modules) || tables_add(run) ||
        functions_add(run) || sqlite3_set_authorizer(db, authorize, run))
        return refuse(run, err);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES);
    sqlite3_limit(db, SQLITE_LIMIT_EXPR_DEPTH, MAX_NESTING);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, look_up_from_work, run);
    return 0;
}

static int bind_parameters(const struct run *run, struct error *err)
{
    const char *const names[] = { ":start", ":end", ":step" };
    const int64_t values[] = { usec_seconds(run->query.start),
                               usec_seconds(run->query.end), run->grid.step };
    int left = sqlite3_bind_parameter_count(run->statement);

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const int at = sqlite3_bind_parameter_index(run->statement, names[i]);

        left -= at && !sqlite3_bind_int64(run->statement, at, values[i]);
    }
    return left ? error_set(err, EINVAL,
                            "the only parameters are :start, :end and :step")
                : 0;
}

/* To free(). SQLite takes the no-break spaces of a web page for letters. */
static char *with_plain_spaces(const char *sql)
{
    static const char form[] = "('[^']*'|\"[^\"]*\"|--\\N*|/\\*.*?(\\*/"
                               "|$))(*SKIP)(*F)|" NO_BREAK_SPACE;
    g_autoptr(GRegex) unquoted =
        g_regex_new(form, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);

    return g_regex_replace_literal(unquoted, sql, -1, 0, " ", 0, NULL);
}

static int prepare(struct run *run, const char *given, struct error *err)
{
    AUTO_FREE char *plain = with_plain_spaces(given);
    const char *sql = plain;
    struct answer *answer = run->answer;
    sqlite3_stmt *second = NULL;

    if (connect_tables(run, err) < 0)
        return error_result(err);
    if (sqlite3_prepare_v2(run->db, sql, -1, &run->statement, &sql) ||
        sqlite3_prepare_v2(run->db, sql, -1, &second, NULL))
        return refuse(run, err);

    const bool has_second = second != NULL;
    const int columns = sqlite3_column_count(run->statement);

    sqlite3_finalize(second);
    if (has_second || columns == 0 || sqlite3_stmt_isexplain(run->statement) ||
        !sqlite3_stmt_readonly(run->statement))
        return error_set(err, EINVAL, "%s", only_select);
    answer->columns = (uint32_t)columns;
    answer->names = g_new0(char *, answer->columns + 1);
    for (int c = 0; c < columns; c++)
        if (!(answer->names[c] =
                  g_strdup(sqlite3_column_name(run->statement, c))))
            return refuse(run, err);
    return bind_parameters(run, err);
}

static struct cell take_cell(struct run *run, int column, double scale)
{
    sqlite3_stmt *statement = run->statement;
    const int type = sqlite3_column_type(statement, column);

    if (type == SQLITE_INTEGER && scale == 1)
        return (struct cell){ CELL_INTEGER, .integer = sqlite3_column_int64(
                                                statement, column) };
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        return (struct cell){
            CELL_REAL, .real = sqlite3_column_double(statement, column) * scale
        };

    const char *text = (const char *)sqlite3_column_text(statement, column);

    if (!text)
        return (struct cell){ 0 };
    run->bytes += (int64_t)strlen(text) + 1;
    return (struct cell){ CELL_TEXT, .text = g_string_chunk_insert(
                                         run->answer->texts, text) };
}

static int take_rows(struct run *run, struct error *err)
{
    struct answer *answer = run->answer;
    const int first_scaled = answer_has_time(answer);
    const double scale = run->request->query->scale;
    int step;

    answer->texts = g_string_chunk_new(MAX_VALUE_BYTES);
    for (; (step = sqlite3_step(run->statement)) == SQLITE_ROW;
         answer->rows++) {
        for (int c = 0; c < (int)answer->columns; c++) {
            const struct cell cell =
                take_cell(run, c, scale != 0 && c >= first_scaled ? scale : 1);

            buf_add(&answer->cells, &cell, sizeof cell);
            run->bytes += (int64_t)sizeof cell;
        }
        if (budget_check(run, err) < 0)
            return error_result(err);
    }
    return step == SQLITE_DONE ? 0 : refuse(run, err);
}

/* The tables get the options that say which rows to read, and no others. */
static int set_range(struct run *run, struct error *err)
{
    const struct render_request *request = run->request;
    struct query *query = &run->query;

    *query = *request->query;
    query->has_start = query->has_end = true;
    query->source_count = 0;
    query->scale = 0;
    query->no_marks = true;
    if (plan_range(request->query, SECONDS(usec_seconds(request->now)),
                   request->now, &query->start, &query->end, err) < 0)
        return error_result(err);
    if (!request->query->has_end) /* with what has come in this very second */
        query->end = request->now;
    run->grid = query->grid;
    if (run->grid.step == 0)
        run->grid.step = run_default_step(query->start, query->end);
    run->answer->start = query->start;
    run->answer->end = query->end;
    return 0;
}

int view_run(const struct render_request *request, const char *sql,
             struct answer *out, struct error *err)
{
    const struct config *config = service_config(request->service);
    AUTO(run_end)
    struct run run = { .request = request,
                       .answer = out,
                       .totalling = totalling_of(sql),
                       .timeout = config->view_timeout };

    budget_watch(&run);
    config_release(config);
    if (set_range(&run, err) < 0 || prepare(&run, sql, err) < 0 ||
        take_rows(&run, err) < 0)
        return error_result(err);
    if (out->grid.step == 0)
        out->grid = run.grid;
    return 0;
}

int view_answer(const struct render_request *request, struct answer *out,
                struct error *err)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        store_definition(request->service->store, request->node);

    if (!definition || !definition->view)
        return error_set(err, ENOENT, "this is no longer a view");
    return view_run(request, definition->view, out, err);
}

int view_check(const char *sql, struct answer *out, bool *mendable,
               struct error *err)
{
    AUTO(run_end) struct run run = { .answer = out, .timeout = CHECK_TIME };

    budget_watch(&run);
    if (prepare(&run, sql, err) == 0)
        return 0;
    *mendable = !run.err.code && !sqlite3_complete(sql) &&
                !strstr(err->text, "syntax error") &&
                !begins(err->text, "no such table") &&
                !begins(err->text, "no such function");
    return error_result(err);
}

/* ---- Answers ---- */

bool answer_has_time(const struct answer *answer)
{
    return strcasecmp(answer->names[0], "time") == 0;
}

struct cell answer_cell(const struct answer *answer, size_t row,
                        uint32_t column)
{
    const struct cell *cells = (const void *)answer->cells.data;

    return cells[row * answer->columns + column];
}

void answer_free(struct answer *answer)
{
    g_strfreev(answer->names);
    g_clear_pointer(&answer->texts, g_string_chunk_free);
    buf_free(&answer->cells);
}

double cell_number(struct cell cell)
{
    if (cell.type == CELL_INTEGER)
        return (double)cell.integer;
    return cell.type == CELL_REAL ? cell.real : NAN;
}

void cell_format(struct buf *out, struct cell cell,
                 void (*add_text)(struct buf *, const char *))
{
    char digits[DECIMAL_MAX];

    if (cell.type == CELL_INTEGER)
        buf_add(out, digits,
                (size_t)(decimal_signed(digits, cell.integer) - digits));
    else if (cell.type == CELL_REAL)
        output_number(out, cell.real);
    else if (cell.type == CELL_TEXT)
        add_text(out, cell.text);
}
