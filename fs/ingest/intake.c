/* intake.c: cuts writes into lines, and decides which call reports a refusal.
 *
 * A line that lies within one write is parsed where it is. Only the
 * *unfinished* line at a write's end is copied, to wait for the rest. */
#include "fs/ingest/intake.h"

#include <xxhash.h>

#include "fs/ingest/intake_state.h"
#include "store/base/cleanup.h"
#include "store/base/inlining.h"

enum {
    /* What stdio and awk write at a time, cutting lines as they go. */
    WRITERS_BUFFER = 4096
};

#define RETRY_WITHIN SECONDS(10)

struct intake *intake_open(struct service *service,
                           const struct intake_plan *plan)
{
    const struct credentials root = { 0 };
    const struct credentials *writer = plan->who ? plan->who : &root;
    const size_t group_bytes = writer->group_count * sizeof(gid_t);
    struct intake *intake = malloc(sizeof *intake + group_bytes);

    if (!intake)
        return NULL;
    *intake = (struct intake){
        .channel = { .service = service,
                     .plan = *plan,
                     .spelling.time_unit = plan->time_unit,
                     .who = *writer },
        .unfinished = { .limit = MAX_LINE },
    };
    if (group_bytes)
        memcpy(intake->groups, writer->groups, group_bytes);
    intake->channel.who.groups = intake->groups;
    intake->channel.plan.who = &intake->channel.who;
    if (plan->kind == INTAKE_METRIC && plan->node)
        intake->channel.metric = (struct route){
            .node = node_retain(plan->node),
            .generation =
                store_names_generation(service->store) - 1, /* stale */
        };
    if (plan->under)
        buf_printf(&intake->channel.under, "%s/", plan->under);
    return intake;
}

void intake_close(struct intake *intake)
{
    if (!intake)
        return;
    node_release(intake->channel.metric.node);
    path_cache_clear(&intake->channel.routes);
    buf_free(&intake->channel.under);
    series_free(&intake->channel.series);
    buf_free(&intake->channel.path);
    buf_free(&intake->channel.spelling.key);
    buf_free(&intake->channel.spelling.scratch);
    buf_free(&intake->unfinished);
    free(intake);
}

/* Of a line that is too long, the start is kept to show in `errors`. */
static void hold(struct intake *intake, const char *text, size_t length)
{
    const size_t room = MAX_LINE - intake->unfinished.size;
    const size_t fits = length < room ? length : room;

    buf_add(&intake->unfinished, text, fits);
    buf_add(&intake->unfinished, text + fits, length - fits);
}

void intake_follow(struct intake *intake, struct intake_progress *progress)
{
    intake->progress = progress;
}

/* A comment stores nothing, but may say what the next lines mean. */
static int dispatch_once(struct intake *intake, struct delivery *delivery,
                         const char *text, size_t length)
{
    struct intake_progress *progress = intake->progress;
    const uint64_t number = intake->lines + 1;

    if (!progress)
        return dispatch_line(delivery, text, length);
    if (number <= progress->receipt.done) {
        intake->lines += !delivery->judging;
        if (dispatch_ignores(text, length))
            return dispatch_line(delivery, text, length);
        return number == progress->refused ? progress->refusal : 0;
    }
    if (delivery->judging)
        return dispatch_line(delivery, text, length);
    store_receipt_begin(&progress->receipt, number);

    const int result = dispatch_line(delivery, text, length);
    const bool is_done = result != -EWOULDBLOCK;

    if (result < 0 && is_done && intake->write.refusal == 0) {
        progress->refusal = result;
        progress->refused = number;
    }
    store_receipt_end(&progress->receipt, is_done);
    intake->lines += is_done;
    return result;
}

OUT_OF_LINE int dispatch_held(struct intake *intake, struct delivery *delivery)
{
    struct buf *held = &intake->unfinished;
    int result = 0;

    if (held->failure == EFBIG)
        error_format(&delivery->err, EFBIG,
                     "the line is longer than the limit of %d KiB; write one "
                     "sample a line",
                     MAX_LINE / 1024);
    else if (held->failure)
        buf_check(held, &delivery->err);
    if (held->failure)
        result = dispatch_refuse(delivery, held->data, held->size);
    else
        result = dispatch_once(intake, delivery, held->data, held->size);
    if (!delivery->judging && result != -EWOULDBLOCK)
        buf_clear(held);
    return result;
}

bool intake_holds_a_line(const struct intake *intake)
{
    return intake->unfinished.size > 0 || intake->unfinished.failure;
}

static const char *next_of(char c, const char *at, const char *end)
{
    const char *found = memchr(at, c, (size_t)(end - at));

    return found ? found : end;
}

/* What is left of a write. */
struct rest {
    const char *at, *end;
    const char *next_return; /* unless it is behind `at` */
};

/* Where the next line stops. A carriage return ends a line too. CRLF then ends
 * an empty one as well, which does no harm and needs no memory of the write
 * before. */
static inline const char *next_stop(struct rest *rest)
{
    if (rest->next_return < rest->at)
        rest->next_return = next_of('\r', rest->at, rest->end);
    return next_of('\n', rest->at, rest->next_return);
}

/* Moves past the lines that go in as a run. Returns whether all that it tried
 * did. */
static bool take_run(struct intake *intake, struct delivery *delivery,
                     struct rest *rest)
{
    struct span lines[LONGEST_RUN];
    struct rest ahead = *rest;
    size_t count = 0;

    while (count < delivery->lookahead && ahead.at < ahead.end) {
        const char *stop = next_stop(&ahead);

        if (stop == ahead.end || stop - ahead.at > MAX_LINE)
            break;
        lines[count] = (struct span){ ahead.at, (size_t)(stop - ahead.at) };
        count += stop > ahead.at;
        ahead.at = stop + 1;
    }
    if (count == 0)
        return false;
    if (intake->progress)
        store_receipt_begin(&intake->progress->receipt, intake->lines + 1);

    const size_t taken = dispatch_run(delivery, lines, count);

    if (intake->progress) {
        store_receipt_end(&intake->progress->receipt, false);
        intake->lines += taken;
    }
    if (taken == count)
        *rest = ahead;
    else if (taken > 0)
        rest->at = lines[taken - 1].text + lines[taken - 1].length + 1;
    return taken == count;
}

/* Returns the write's first refusal. */
OUT_OF_LINE int take_lines(struct intake *intake, struct delivery *delivery,
                           const char *text, const char *end)
{
    struct rest rest = { .at = text + intake->write.taken, .end = end };

    rest.next_return = next_of('\r', rest.at, end);
    while (rest.at < end) {
        if (take_run(intake, delivery, &rest))
            continue;

        const char *stop = next_stop(&rest);
        const size_t length = (size_t)(stop - rest.at);
        int result = 0;

        if (stop == end || length > MAX_LINE || intake_holds_a_line(intake)) {
            hold(intake, rest.at, length);
            if (stop == end)
                break;
            rest.at = stop;
            result = dispatch_held(intake, delivery);
        } else if (length > 0) { /* a run would not have counted it */
            result = dispatch_once(intake, delivery, rest.at, length);
        }
        if (result == -EWOULDBLOCK) {
            intake->write.taken = (size_t)(rest.at - text);
            return result;
        }
        if (result < 0 && intake->write.refusal == 0)
            intake->write.refusal = result;
        rest.at = stop + 1;
    }
    return intake->write.refusal;
}

/* What `echo "$unset"` writes. */
static bool is_only_a_newline(const char *data, size_t size)
{
    size_t blanks = 0;

    while (blanks < size && line_is_blank(data[blanks]))
        blanks++;
    return blanks == size - 1 && data[blanks] == '\n';
}

static int take_text(struct intake *intake, const char *text, size_t size,
                     enum pace pace)
{
    AUTO(delivery_end) struct delivery delivery;

    delivery_begin(&delivery, &intake->channel, pace);
    if (intake->write.taken > 0) /* all lines of a write have one "now" */
        delivery.origin.now = intake->write.now;
    intake->write.now = delivery.origin.now;
    if (intake->written == 0 && !intake->channel.plan.from_socket &&
        is_only_a_newline(text, size)) {
        error_format(&delivery.err, EINVAL,
                     "an empty line, as from a shell variable that is not "
                     "set; write a value, or U for unknown");
        return dispatch_refuse(&delivery, text, size - 1);
    }
    if (memchr(text, '\0', size))
        intake->channel.binary = true;
    return take_lines(intake, &delivery, text, text + size);
}

static bool has_several_lines(const char *text, size_t length)
{
    while (length > 0 && (text[length - 1] == '\n' || text[length - 1] == '\r'))
        length--;
    return memchr(text, '\n', length) || memchr(text, '\r', length);
}

static int take_write(struct intake *intake, const char *data, size_t size,
                      enum pace pace)
{
    AUTO(buf_free) struct buf decoded = { 0 };
    const char *text = data;
    size_t length = size;

    if (intake->written == 0)
        intake->is_utf16 = utf16_detect(&intake->utf16, data, size);
    if (intake->is_utf16) {
        if (pace == PACE_HURRIED) /* decoding cannot be done twice */
            return -EWOULDBLOCK;
        utf16_decode(&intake->utf16, data, size, &decoded);
        if (decoded.failure) {
            intake->unfinished.failure = decoded.failure;
            return -decoded.failure;
        }
        text = decoded.data;
        length = decoded.size;
    }

    const int result = length ? take_text(intake, text, length, pace) : 0;
    if (result == -EWOULDBLOCK)
        return result;
    intake->written += size;
    intake->told_cut = false;

    /* Failing would stop `cat`, and lose the good lines still to come. */
    if (result == 0 || size < WRITERS_BUFFER ||
        intake->channel.plan.from_socket || !has_several_lines(text, length))
        return result;
    if (intake->deferred == 0)
        intake->deferred = result;
    return 0;
}

/* Buffered writers, such as Python's, send a failed write again. Its good lines
 * are stored already, and if it begins or ends inside a line, the halves would
 * join up wrongly the second time: "12" and "5\n" would be a sample of 125. */
static int write_at(enum pace pace, struct intake *intake, const char *data,
                    size_t size)
{
    if (!intake->stopped) {
        if (intake->retry.result &&
            intake->retry.hash == XXH3_64bits(data, size) &&
            usec_of_clock(CLOCK_MONOTONIC) < intake->retry.until)
            return intake->retry.result;
        intake->write.taken = 0;
        intake->write.refusal = 0;
        intake->write.began_inside = intake_holds_a_line(intake);
    }

    const int result = take_write(intake, data, size, pace);
    intake->stopped = result == -EWOULDBLOCK;
    if (intake->stopped || intake->channel.plan.from_socket)
        return result;

    const bool split =
        intake->write.began_inside || intake_holds_a_line(intake);
    intake->retry.result = split ? result : 0;
    if (intake->retry.result) {
        intake->retry.hash = XXH3_64bits(data, size);
        intake->retry.until = usec_of_clock(CLOCK_MONOTONIC) + RETRY_WITHIN;
    }
    return result;
}

int intake_write(struct intake *intake, const char *data, size_t size)
{
    return write_at(PACE_PATIENT, intake, data, size);
}

int intake_try_write(struct intake *intake, const char *data, size_t size)
{
    return write_at(PACE_HURRIED, intake, data, size);
}

/* The line stays: if this is fsync(2) and the writer lives, the rest of it must
 * not pass for a line of its own. */
static int refuse_cut(struct intake *intake, struct delivery *delivery)
{
    if (intake->told_cut)
        return -EINVAL;
    intake->told_cut = !delivery->judging;
    if (intake->retry.result)
        error_format(&delivery->err, EINVAL,
                     "the line has no newline and came with a write that "
                     "failed, so its writer may have given up in the middle of "
                     "it; if it is whole, write it again");
    else
        error_format(&delivery->err, EINVAL,
                     "the line has no newline and stops at a multiple of %d "
                     "bytes, so its writer was probably killed in the middle "
                     "of it; if it is whole, end it with a newline",
                     WRITERS_BUFFER);
    return dispatch_refuse(delivery, intake->unfinished.data,
                           intake->unfinished.size);
}

static int end_line(struct intake *intake, enum pace pace)
{
    const struct buf *held = &intake->unfinished;

    if (!intake_holds_a_line(intake) ||
        (!held->failure && dispatch_ignores(held->data, held->size)))
        return 0;

    AUTO(delivery_end) struct delivery delivery;
    delivery_begin(&delivery, &intake->channel, pace);
    if (!held->failure && !intake->channel.plan.from_socket &&
        (intake->retry.result || intake->written % WRITERS_BUFFER == 0))
        return refuse_cut(intake, &delivery);
    return dispatch_held(intake, &delivery);
}

int intake_judge(struct intake *intake)
{
    return intake->deferred ? intake->deferred : end_line(intake, PACE_JUDGING);
}

int intake_finish(struct intake *intake)
{
    const int deferred = intake->deferred;

    intake->write.refusal = 0;

    const int result = end_line(intake, PACE_CLOSING);

    intake->deferred = 0;
    return deferred ? deferred : result;
}
