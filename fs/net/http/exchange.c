#include "fs/net/http/exchange.h"

/* Small ones are not counted, so that those who hold large ones cannot shut out
 * the rest. */
#define SMALL_BYTES MIB
#define HOLD_BUDGET (256 * MIB)

int exchange_hold(struct exchange *exchange, size_t bytes, struct error *err)
{
    struct http_commons *commons = exchange->conversation->door->commons;
    const size_t counted = bytes > SMALL_BYTES ? bytes : 0;
    const size_t others =
        atomic_fetch_add(&commons->held, counted - exchange->held) -
        exchange->held;

    exchange->held = counted;
    if (counted && others && others + counted > HOLD_BUDGET)
        return error_set(err, EBUSY,
                         "too many large requests are under way; try again");
    return 0;
}

void exchange_free(struct exchange *exchange)
{
    struct error none;

    if (exchange->held)
        exchange_hold(exchange, 0, &none);
    buf_free(&exchange->body);
    buf_free(&exchange->content);
    buf_free(&exchange->location);
}
