#include "fs/formats/prometheus/prometheus.h"

#include "store/base/cleanup.h"
#include "store/base/escape.h"
#include "store/base/span.h"

/* Ours, and those that mean something else to Prometheus. */
static const char *const reserved[] = { "instance", "le",     "path",
                                        "quantile", "source", "unit" };

const char *prometheus_name_as_written(enum source_type type)
{
    if (type == SOURCE_COUNTER || type == SOURCE_DCOUNTER)
        return PROMETHEUS_COUNTER;
    if (type == SOURCE_GAUGE || type == SOURCE_COMPUTE || type == SOURCE_EVENT)
        return PROMETHEUS_VALUE;
    return PROMETHEUS_READING;
}

/* Labels whose text is still growing, and so may move. */
struct draft {
    struct buf *text;
    size_t count;
    struct {
        size_t name, value;
    } places[MAX_LABELS + 4];
};

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_reserved(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    return false;
}

static bool is_fit(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!is_lower(*c) && !is_digit(*c) && *c != '_')
            return false;
    return is_lower(*name) && !is_reserved(name);
}

static bool is_taken(const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->count && !draft->text->failure; i++)
        if (strcmp(draft->text->data + draft->places[i].name, name) == 0)
            return true;
    return false;
}

/* `encoded` are the characters of the value to write as %XX. */
static void add_label(struct draft *draft, const char *name, const char *value,
                      const char *encoded)
{
    if (!value || !*value)
        return;
    draft->places[draft->count].name = draft->text->size;
    buf_add(draft->text, name, strlen(name) + 1);
    draft->places[draft->count++].value = draft->text->size;
    escape_percent(draft->text, value, encoded);
    buf_add_char(draft->text, '\0');
}

/* "Data-Center" becomes data_center, "path" label_path, and a name that is
 * taken gets _2, _3 and so on. */
static int add_renamed(struct draft *draft, const struct label *label,
                       struct error *err)
{
    static const char prefix[] = "label_";
    AUTO(buf_free) struct buf name = { 0 };

    buf_add_text(&name, prefix);
    for (const char *c = label->name; *c; c++) {
        if (is_upper(*c))
            buf_add_char(&name, (char)(*c - 'A' + 'a'));
        else
            buf_add(&name, is_lower(*c) || is_digit(*c) ? c : "_", 1);
    }
    buf_string(&name);
    if (buf_check(&name, err) < 0)
        return error_result(err);

    const size_t size = name.size;
    const size_t skip = is_fit(name.data + strlen(prefix)) ? strlen(prefix) : 0;
    for (unsigned n = 2; !name.failure && is_taken(draft, name.data + skip);
         n++) {
        name.size = size;
        buf_printf(&name, "_%u", n);
        buf_string(&name);
    }
    if (!name.failure)
        add_label(draft, name.data + skip, label->value, "");
    return buf_check(&name, err);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct prometheus_label *)a)->name,
                  ((const struct prometheus_label *)b)->name);
}

int prometheus_labels_fill(struct prometheus_labels *labels,
                           const struct definition *definition,
                           const char *path, const char *instance,
                           struct error *err)
{
    struct draft draft = { .text = &labels->text };
    const struct label *own = definition->labels;

    labels->count = 0;
    buf_clear(&labels->text);
    add_label(&draft, "instance", instance, "");
    add_label(&draft, "path", *path ? path : ".", "%");
    add_label(&draft, "unit", definition->unit, "");

    /* Names that are fit go first, so that they never have to give way. */
    for (uint32_t i = 0; i < definition->label_count; i++)
        if (is_fit(own[i].name))
            add_label(&draft, own[i].name, own[i].value, "");
    for (uint32_t i = 0; i < definition->label_count; i++)
        if (!is_fit(own[i].name) && add_renamed(&draft, &own[i], err) < 0)
            return error_result(err);
    if (buf_check(&labels->text, err) < 0)
        return error_result(err);

    for (size_t i = 0; i < draft.count; i++)
        labels->items[labels->count++] = (struct prometheus_label){
            labels->text.data + draft.places[i].name,
            labels->text.data + draft.places[i].value,
        };
    labels->items[labels->count++] =
        (struct prometheus_label){ "source", labels->source };
    qsort(labels->items, labels->count, sizeof *labels->items, compare_labels);
    prometheus_labels_set_source(labels, definition->sources[0].name);
    return 0;
}

void prometheus_labels_set_source(struct prometheus_labels *labels,
                                  const char *name)
{
    /* It has room for every byte as %XX, so it never grows. */
    struct buf source = { .data = labels->source,
                          .capacity = sizeof labels->source,
                          .limit = sizeof labels->source };

    escape_percent(&source, name, "%");
    buf_string(&source);
}

void prometheus_labels_free(struct prometheus_labels *labels)
{
    buf_free(&labels->text);
    labels->count = 0;
}
