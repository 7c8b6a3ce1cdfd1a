/* intake_save.c: an intake between two calls, as bytes. */
#include "fs/ingest/intake_state.h"

/* Then come the name of the family, and the unfinished line. */
struct saved {
    uint64_t written, lines;
    uint64_t retry_hash;
    usec retry_until;
    int32_t retry_result, deferred, line_failure;
    struct utf16 utf16;
    uint8_t family_length;
    bool accumulates, has_quantiles;
    bool told_cut, is_utf16, binary, told_binary;
};

size_t intake_saved_size(const struct intake *intake)
{
    return sizeof(struct saved) + strlen(intake->channel.spelling.family.name) +
           intake->unfinished.size;
}

void intake_save(const struct intake *intake, char *out)
{
    const struct family *family = &intake->channel.spelling.family;
    const struct saved saved = {
        .written = intake->written,
        .lines = intake->lines,
        .retry_hash = intake->retry.hash,
        .retry_until = intake->retry.until,
        .retry_result = intake->retry.result,
        .deferred = intake->deferred,
        .line_failure = intake->unfinished.failure,
        .utf16 = intake->utf16,
        .family_length = (uint8_t)strlen(family->name),
        .accumulates = family->accumulates,
        .has_quantiles = family->has_quantiles,
        .told_cut = intake->told_cut,
        .is_utf16 = intake->is_utf16,
        .binary = intake->channel.binary,
        .told_binary = intake->channel.told_binary,
    };

    out = mempcpy(out, &saved, sizeof saved);
    out = mempcpy(out, family->name, saved.family_length);
    if (intake->unfinished.size > 0)
        memcpy(out, intake->unfinished.data, intake->unfinished.size);
}

void intake_restore(struct intake *intake, const char *bytes, size_t size)
{
    struct family *family = &intake->channel.spelling.family;
    struct saved saved;

    memcpy(&saved, bytes, sizeof saved);

    const size_t line_at = sizeof saved + saved.family_length;

    memcpy(family->name, bytes + sizeof saved, saved.family_length);
    buf_add(&intake->unfinished, bytes + line_at, size - line_at);
    if (saved.line_failure)
        intake->unfinished.failure = saved.line_failure;
    intake->written = saved.written;
    intake->lines = saved.lines;
    intake->retry.hash = saved.retry_hash;
    intake->retry.until = saved.retry_until;
    intake->retry.result = saved.retry_result;
    intake->deferred = saved.deferred;
    intake->utf16 = saved.utf16;
    family->accumulates = saved.accumulates;
    family->has_quantiles = saved.has_quantiles;
    intake->told_cut = saved.told_cut;
    intake->is_utf16 = saved.is_utf16;
    intake->channel.binary = saved.binary;
    intake->channel.told_binary = saved.told_binary;
}
