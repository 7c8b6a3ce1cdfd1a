#include "fs/render/watch.h"

#include "fs/render/view.h"
#include "store/base/bounds.h"
#include "store/base/cleanup.h"

#define MAX_WATCHED_BYTES (4 * MIB)

/* A watch's rows are strings in pairs: a *key*, and the whole line. */
static const char *line_of(const char *key)
{
    return key + strlen(key) + 1;
}

static const char *key_after(const char *key)
{
    return line_of(line_of(key));
}

/* A newline in a name must not begin a line that looks like ours. */
static void add_cells(const struct answer *answer, const struct query *query,
                      size_t row, uint32_t count, struct buf *rows)
{
    AUTO(buf_free) struct buf text = { 0 };

    for (uint32_t c = 0; c < count; c++) {
        buf_add_text(&text, c ? "," : "");
        view_csv_cell(answer, query, row, c, &text);
    }
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\n')
            buf_add_text(rows, "\\x0a");
        else
            buf_add_char(rows, text.data[i]);
    buf_add_char(rows, '\0');
    if (text.failure)
        rows->failure = text.failure;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_key_and_place(const void *a, const void *b)
{
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    const int order = strcmp(x, y);

    return order ? order : (x > y) - (x < y);
}

/* The first row with each key, in order of key. */
struct index {
    struct buf keys; /* of const char * */
    size_t count;
};

static void index_free(struct index *index)
{
    buf_free(&index->keys);
}

static int index_rows(const struct buf *rows, struct index *index,
                      struct error *err)
{
    for (size_t at = 0; at < rows->size;) {
        const char *key = rows->data + at;

        buf_add(&index->keys, &key, sizeof key);
        at = (size_t)(key_after(key) - rows->data);
    }
    const char **keys = (void *)index->keys.data;
    const size_t count = index->keys.size / sizeof *keys;

    if (count > 0)
        qsort(keys, count, sizeof *keys, by_key_and_place);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(keys[i], keys[index->count - 1]) != 0)
            keys[index->count++] = keys[i];
    return buf_check(&index->keys, err);
}

static const char *index_find(const struct index *index, const char *key)
{
    const char *const *found =
        index->count
            ? bsearch(&key, index->keys.data, index->count, sizeof key, by_key)
            : NULL;

    return found ? *found : NULL;
}

/* In the order that the view gave them. */
static void add_missing(char sign, const struct buf *rows,
                        const struct index *own, const struct index *other,
                        struct buf *out)
{
    for (size_t at = 0; at < rows->size;) {
        const char *key = rows->data + at;

        if (index_find(own, key) == key && !index_find(other, key))
            buf_printf(out, "%c %s\n", sign, line_of(key));
        at = (size_t)(key_after(key) - rows->data);
    }
}

int watch_advance(struct watch *watch, const struct render_request *request,
                  struct buf *out, struct error *err)
{
    AUTO(answer_free) struct answer answer = { 0 };
    AUTO(buf_free) struct buf rows = { .limit = MAX_WATCHED_BYTES };
    AUTO(buf_free) struct buf lines = { 0 };
    AUTO(index_free) struct index before = { 0 }, now = { 0 };

    if (view_answer(request, &answer, err) < 0)
        return error_result(err);
    const uint32_t columns = answer_columns(&answer);

    for (size_t row = 0; row < answer.rows && !rows.failure; row++) {
        add_cells(&answer, request->query, row, 1, &rows);
        add_cells(&answer, request->query, row, columns, &rows);
    }
    if (buf_check(&rows, err) < 0 ||
        index_rows(&watch->rows, &before, err) < 0 ||
        index_rows(&rows, &now, err) < 0)
        return error_result(err);
    add_missing('-', &watch->rows, &before, &now, &lines);
    add_missing('+', &rows, &now, &before, &lines);
    buf_add(out, lines.data, lines.size);
    if (buf_check(&lines, err) < 0 || buf_check(out, err) < 0)
        return error_result(err);

    const struct buf old = watch->rows;
    watch->rows = rows;
    rows = old;
    return 0;
}

void watch_free(struct watch *watch)
{
    buf_free(&watch->rows);
}
