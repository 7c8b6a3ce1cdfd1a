/* text_note.h: a text as a successor will find it.
 *
 * After each step, and before its answer, the text's state replaces the last in
 * the handle's note at one stroke. A step that is repeated thus either starts
 * from the state that it first started from, or finds its own result. Lines
 * that its first try stored are passed over: see intake_follow(). */
#pragma once

#include "fs/mount/write/text.h"

/* Keeps bytes that a document's sink has been given, after `hole` zeros. */
void text_note_piece(struct mount *mount, struct text *text, uint64_t hole,
                     const char *data, size_t size);

/* Keeps the state after the request `unique`. */
void text_note_step(struct mount *mount, struct text *text, uint64_t unique,
                    int result);

/* Whether the request being handled lacks only its answer, and what that is. */
bool text_note_has_result(const struct mount *mount, const struct text *text,
                          int *result);

/* For a text that has just been opened again. */
void text_resume(struct mount *mount, struct text *text);
