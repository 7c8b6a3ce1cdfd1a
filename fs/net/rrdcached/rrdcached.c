#include "fs/net/rrdcached/rrdcached.h"

#include <inttypes.h>
#include <strings.h>

#include "fs/net/rrdcached/command.h"
#include "store/base/cleanup.h"
#include "store/base/text.h"

enum {
    MAX_BATCH_FAILURE_BYTES = 64 << 10,
    MAX_QUOTED_VERB = 64,
};

static void add_error(struct buf *out, const struct error *err)
{
    text_printable(out, err->text, strlen(err->text));
    buf_add_char(out, '\n');
}

static void refuse(struct session *session, const struct error *err)
{
    struct batch *batch = &session->batch;

    if (!batch->open) {
        buf_add_text(&session->base.out, "-1 ");
        add_error(&session->base.out, err);
    } else if (batch->failures.size < MAX_BATCH_FAILURE_BYTES) {
        batch->listed++;
        buf_printf(&batch->failures, "%" PRIu64 " ", batch->commands);
        add_error(&batch->failures, err);
    } else if (batch->unlisted++ == 0) {
        batch->first_unlisted = batch->commands;
    }
}

static void end_batch(struct session *session)
{
    struct batch *batch = &session->batch;

    if (batch->unlisted) {
        batch->listed++;
        buf_printf(&batch->failures,
                   "%" PRIu64 " %" PRIu64
                   " commands failed from here on: too many to list\n",
                   batch->first_unlisted, batch->unlisted);
    }
    if (batch->failures.failure) {
        session->ended = true; /* no answer is better than a false one */
    } else {
        buf_printf(&session->base.out, "%" PRIu64 " errors\n", batch->listed);
        buf_add(&session->base.out, batch->failures.data, batch->failures.size);
    }
    session->base.unsettled = true;
    buf_free(&batch->failures);
    *batch = (struct batch){ 0 };
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

static int unknown_verb(struct session *session, const char *verb,
                        size_t length, struct error *err)
{
    const int shown = length < MAX_QUOTED_VERB ? (int)length : MAX_QUOTED_VERB;

    /* A web page can make a browser post lines to a port on loopback. */
    if (is_word(verb, length, "POST") || is_word(verb, length, "Host:"))
        session->ended = true;
    if (is_word(verb, length, ".") || is_word(verb, length, "WROTE"))
        return error_set(err, EINVAL, "Can't use '%.*s' here.", shown, verb);
    return error_set(err, EINVAL, "Unknown command: %.*s", shown, verb);
}

/* Moves past the verb, and writes nothing: a slow line is read twice. */
static int choose_command(struct request *request, struct error *err)
{
    struct session *session = request->session;
    struct words *words = &request->words;
    const char *verb = words->at;

    if (memchr(verb, '\0', (size_t)(words->end - verb)))
        return error_set(err, EINVAL, "A request cannot hold a NUL byte.");
    while (words->at < words->end && *words->at != ' ')
        words->at++;

    const size_t length = (size_t)(words->at - verb);
    const struct command *command = command_find(verb, length);

    if (!command)
        return unknown_verb(session, verb, length, err);
    if (!(command->flags & COMMAND_FREE) &&
        !(session->base.door->allowed & command_bit(command)))
        return error_set(err, EACCES, "Permission denied.");
    if (session->batch.open && !(command->flags & COMMAND_BATCH))
        return error_set(err, EINVAL, "Can't use '%.*s' here.", (int)length,
                         verb);
    request->command = command;
    return 0;
}

static int run_command(struct request *request, struct error *err)
{
    struct buf *out = request->out;
    const size_t before = out->size;
    const bool silent = request->session->batch.open;
    int result = request->command->run(request, err);

    if (out->failure == EFBIG)
        result = error_set(err, EFBIG, "The reply would pass %d MiB.",
                           SESSION_MAX_REPLY >> 20);
    else if (out->failure)
        result = error_no_memory(err);
    if (result < 0 || silent) {
        out->size = before;
        out->failure = 0;
    }
    if ((request->command->flags & COMMAND_CHANGES) && !silent)
        request->session->base.unsettled = true;
    return result;
}

/* False, with nothing done, if the line is for a worker and this is none. */
static bool answer(struct request *request, struct words line)
{
    struct session *session = request->session;
    struct error err;
    int result;

    if (line.end > line.at && line.end[-1] == '\r')
        line.end--;
    request->words = line;

    const ptrdiff_t length = line.end - line.at;

    if (session->skipping || length > SESSION_MAX_LINE) {
        result = error_set(&err, EFBIG, "A request cannot pass %d KiB.",
                           SESSION_MAX_LINE >> 10);
        session->skipping = false;
    } else if (session->batch.open && length == 1 && *line.at == '.') {
        end_batch(session);
        return true;
    } else {
        result = choose_command(request, &err);
    }
    if (result == 0 && (request->command->flags & COMMAND_SLOW) &&
        request->commons)
        return false;
    session->batch.commands += session->batch.open;
    if (result < 0 || run_command(request, &err) < 0)
        refuse(session, &err);
    return true;
}

static struct request request_of(struct session *session)
{
    session->base.out.limit = SESSION_MAX_REPLY;
    return (struct request){ .session = session,
                             .service = session->base.door->service,
                             .who = session->base.who,
                             .out = &session->base.out,
                             .now = usec_now() };
}

/* Moves *read past the lines that it answers. */
static enum need answer_lines(struct session *session, char *data, size_t size,
                              size_t *read)
{
    AUTO(config_releasep)
    const struct config *config = service_config(session->base.door->service);
    struct request request = request_of(session);
    enum need need = NEEDS_INPUT;
    uint64_t answered = 0;

    request.commons = session->base.door->commons;
    request.config = config;
    while (need == NEEDS_INPUT && *read < size && !session->ended &&
           !session->base.out.failure) {
        char *line = data + *read;
        char *end = memchr(line, '\n', size - *read);

        if (!end)
            break;
        if (session->base.out.size >= SMALL_REPLY) {
            need = NEEDS_ROOM;
        } else if (!answer(&request, (struct words){ line, end })) {
            need = NEEDS_WORKER;
        } else {
            *read += (size_t)(end - line) + 1;
            answered++;
        }
    }
    session->base.door->service->tallies.rrdcached_requests += answered;
    return need;
}

static void keep(struct session *session, const char *data, size_t size)
{
    struct buf *in = &session->in;

    if (size && session->in_read) {
        in->size -= session->in_read;
        memmove(in->data, in->data + session->in_read, in->size);
        session->in_read = 0;
    }
    buf_add(in, data, size);
}

static enum need feed(struct conversation *base, char *data, size_t size)
{
    struct session *session = (struct session *)base;
    struct buf *in = &session->in;
    enum need need = NEEDS_CLOSING;

    if (in->size) {
        keep(session, data, size);
        if (!in->failure)
            need = answer_lines(session, in->data, in->size, &session->in_read);
    } else {
        size_t read = 0;

        need = answer_lines(session, data, size, &read);
        if (read < size)
            keep(session, data + read, size - read);
    }
    if (session->ended || in->failure || session->base.out.failure)
        return NEEDS_CLOSING;

    const size_t left = in->size - session->in_read;
    const bool too_long =
        need == NEEDS_INPUT && left > SESSION_MAX_LINE + sizeof "\r";

    session->skipping |= too_long;
    if (too_long || !left) {
        buf_free(in);
        session->in_read = 0;
    }
    return need;
}

static enum need work(struct conversation *base)
{
    struct session *session = (struct session *)base;
    struct request request = request_of(session);
    char *line = session->in.data + session->in_read;
    char *end = memchr(line, '\n', session->in.size - session->in_read);

    answer(&request, (struct words){ line, end });
    session->in_read += (size_t)(end - line) + 1;
    session->base.door->service->tallies.rrdcached_requests++;
    return NEEDS_ROOM;
}

static int prepare(struct door *door, const struct listen_config *settings,
                   struct error *err)
{
    uint32_t allowed = 0;

    if (settings->address.transport == TRANSPORT_TCP && !settings->allow)
        return error_set(err, EINVAL, "list its commands in tcp_allow");
    if (command_set(settings->allow, &allowed, err) < 0)
        return error_result(err);
    door->allowed = allowed;
    return 0;
}

static void begin(struct conversation *base)
{
    ((struct session *)base)->serial =
        ++base->door->service->tallies.rrdcached_connections;
}

static void finish(struct conversation *base)
{
    struct session *session = (struct session *)base;

    buf_free(&session->in);
    buf_free(&session->batch.failures);
}

static void free_commons(void *commons)
{
    path_cache_clear(&((struct commons *)commons)->paths);
}

const struct protocol rrdcached_protocol = {
    .name = "rrdcached",
    .failure = "-1 ",
    .conversation_size = sizeof(struct session),
    .commons_size = sizeof(struct commons),
    .prepare = prepare,
    .begin = begin,
    .feed = feed,
    .work = work,
    .end = finish,
    .free_commons = free_commons,
};
