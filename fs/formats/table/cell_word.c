#include "fs/formats/table/cell_word.h"

static bool is_one_of(struct span cell, const char *const *words)
{
    char letters[16];
    struct span word = { letters, 0 };

    for (size_t i = 0; i < cell.length && !strchr("([", cell.text[i]); i++)
        if (is_letter(cell.text[i]) && word.length < sizeof letters)
            letters[word.length++] = cell.text[i];
    return span_is_any(word, words);
}

bool cell_names_time(struct span cell)
{
    static const char *const words[] = {
        "time", "timestamp", "date", "datetime", "ts",    "epoch", "unixtime",
        "when", "timeutc",   "zeit", "uhrzeit",  "datum", "fecha", NULL,
    };

    return is_one_of(cell, words);
}

bool cell_names_notes(struct span cell)
{
    static const char *const words[] = {
        "note",      "notes",       "comment",    "comments", "remark",
        "remarks",   "description", "notiz",      "notizen",  "bemerkung",
        "kommentar", "commentaire", "comentario", "notas",    NULL,
    };

    return is_one_of(cell, words);
}

bool cell_names_totals(struct span cell)
{
    static const char *const words[] = {
        "total",   "totals", "subtotal", "grandtotal", "sum", "average",
        "avg",     "mean",   "median",   "min",        "max", "minimum",
        "maximum", "summe",  "gesamt",   "mittelwert", NULL,
    };

    return is_one_of(cell, words);
}
