#include "fs/mount/write/step.h"

#include "fs/mount/write/text_note.h"

#define QUICK_BYTES (16 * KIB)

bool step_stores(const struct text *text, const struct step *step)
{
    return step_takes_effect(step)
               ? text_is_pending(text)
               : step->kind == STEP_WRITE && text->sink.intake;
}

int step_perform(struct text *text, const struct step *step)
{
    if (step->kind == STEP_READ)
        return document_read_at(text->sink.document, step->room, step->size,
                                step->hole);
    if (text->state == TEXT_FAILED || text->took_effect)
        return text->failure;
    if (step->kind == STEP_WRITE || step->kind == STEP_RESIZE)
        return text_pour(text, step->hole, step->data, step->size);
    return step->kind == STEP_FLUSH
               ? sink_judge(&text->sink)
               : text_finish_once(&text->sink,
                                  &text->handle.note->progress.receipt,
                                  step->unique);
}

int step_try(struct text *text, const struct step *step)
{
    if (step->kind == STEP_WRITE && text->sink.intake)
        return step->size > QUICK_BYTES
                   ? -EWOULDBLOCK
                   : intake_try_write(text->sink.intake, step->data,
                                      step->size);

    if (text->sink.document && !step_takes_effect(step) &&
        step->size <= QUICK_BYTES &&
        document_is_at_hand(text->sink.document, step->size, step->hole))
        return step_perform(text, step);

    /* A document remembers its verdict. */
    if (!text_is_pending(text) ||
        (text->sink.document && text->state == TEXT_JUDGED &&
         step->kind == STEP_FLUSH))
        return step_perform(text, step);
    return -EWOULDBLOCK;
}
