/* page.c: index.html. It is a list of links, which page.js turns into graphs as
 * they scroll into view; so its cost is a line for each metric. */
#include "fs/graph/graph.h"

#include "fs/graph/page_parts.h"
#include "fs/query/members.h"
#include "store/base/cleanup.h"
#include "store/base/escape.h"

static void add_labels(struct buf *out, const struct definition *definition)
{
    buf_add_text(out, " data-labels=\"");
    for (uint32_t i = 0; i < definition->label_count; i++) {
        buf_add_text(out, i ? " " : "");
        escape_xml(out, definition->labels[i].name);
        buf_add_char(out, ':');
        escape_xml(out, definition->labels[i].value);
    }
    buf_add_char(out, '"');
}

/* The "./" keeps a name such as "javascript:x" from being read as a scheme. */
static int add_link(void *context, const struct walk_entry *entry,
                    const struct definition *definition, struct error *err)
{
    struct buf *out = context;

    buf_add_text(out, "<li><a href=\"./");
    escape_url(out, entry->path);
    buf_add_text(out, "/graph.svg\"");
    if (definition->label_count)
        add_labels(out, definition);
    buf_add_char(out, '>');
    escape_xml(out, entry->path);
    buf_add_text(out, "</a></li>\n");
    return buf_check(out, err);
}

int graph_index_html(const struct render_request *request, struct buf *out,
                     struct error *err)
{
    AUTO(buf_free) struct buf title = { 0 };

    graph_title(request, &title);
    buf_add_text(out,
                 "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n"
                 "<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width\">\n"
                 "<link rel=\"icon\" href=\"data:,\">\n<title>");
    escape_xml(out, buf_string(&title));
    buf_add_text(out, "</title>\n<style>\n" PAGE_CSS "</style>\n</head>\n"
                      "<body>\n<header><h1>");
    escape_xml(out, buf_string(&title));
    buf_add_text(out, "</h1></header>\n<script>\n" PAGE_JS "</script>\n"
                      "<ul id=\"metrics\">\n");
    if (buf_check(&title, err) < 0 ||
        members_walk(request, add_link, out, err) < 0)
        return error_result(err);
    buf_add_text(out, "</ul>\n</body>\n</html>\n");
    return buf_check(out, err);
}
