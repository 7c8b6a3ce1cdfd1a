/* heading.h: the words with which people say what a column or a row is. Case
 * and marks do not count. */
#pragma once

#include "store/base/span.h"

/* Each is words with a space after them. */
#define SAYS_TIME                                                              \
    "time timestamp date datetime ts epoch unixtime when timeutc zeit "        \
    "uhrzeit datum fecha "
#define SAYS_END "end to until stop ending bis ende fin "
#define SAYS_VALUE "value state val wert "
#define SAYS_NAME                                                              \
    "name series entity sensor metric field measurement variable parameter "   \
    "channel device dev host hostname station interface iface cpu "
#define SAYS_NOTES                                                             \
    "note notes comment comments remark remarks description notiz notizen "    \
    "bemerkung kommentar commentaire comentario notas "
#define SAYS_TOTAL                                                             \
    "total totals subtotal grandtotal sum average avg mean median min max "    \
    "minimum maximum summe gesamt mittelwert "

/* Whether all that stands before a bracket is one of `words`: "Time (UTC)". */
bool heading_is(struct span heading, const char *words);

/* Whether any of its words is one of them: "Interval end", "EndDate". */
bool heading_has(struct span heading, const char *words);

/* Takes the next word off `rest`; it is empty after the last. */
struct span heading_next_word(struct span *rest);

/* Whether an option such as "Date+3" lists the column, by its heading or its
 * number. The list may be NULL. */
bool heading_listed(const char *list, struct span heading, size_t cell);
