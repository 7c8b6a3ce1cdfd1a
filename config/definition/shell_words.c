#include "config/definition/shell_words.h"

#include "store/base/span.h"

bool shell_words_find(struct shell_words *in)
{
    for (; in->at < in->end; in->at++) {
        if (*in->at == '#')
            while (in->at + 1 < in->end && in->at[1] != '\n')
                in->at++;
        else if (*in->at == '\n')
            in->line++;
        else if (*in->at != '\\' && !is_blank(*in->at))
            return true;
    }
    return false;
}

void shell_words_take(struct shell_words *in, struct buf *out)
{
    char quote = '\0';

    for (; in->at < in->end; in->at++) {
        const char c = *in->at;

        if (c == '\n' || (!quote && is_blank(c)))
            break;
        if (c == '\\') {
            if (in->at + 1 < in->end && in->at[1] == '\n') {
                in->at++;
                in->line++;
            }
        } else if (c == quote) {
            quote = '\0';
        } else if (!quote && (c == '"' || c == '\'')) {
            quote = c;
        } else {
            buf_add_char(out, c);
        }
    }
    buf_add_char(out, '\0');
}
