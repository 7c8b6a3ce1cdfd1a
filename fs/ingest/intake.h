/* intake.h: an open `update`, `.rrdfs/update` or `.rrdfs/graphite`: writes of
 * any size in, whole lines out. One thread at a time.
 *
 * Each call returns what the system call behind it should. A refusal is
 * recorded once its line has ended, so never by intake_judge(). */
#pragma once

#include "fs/core/service.h"

enum intake_kind {
    INTAKE_METRIC,
    INTAKE_PATHS,
    INTAKE_GRAPHITE,
};

struct intake;

/* `node` is for INTAKE_METRIC, where the caller has checked the right to
 * write; the others check each path. Copies `who`. NULL without memory. */
struct intake *intake_open(struct service *service, enum intake_kind kind,
                           struct node *node, const struct credentials *who);

/* write(2). Stores every good line that is complete. */
int intake_write(struct intake *intake, const char *data, size_t size);

/* Each close(2). Judges an unfinished line without storing it: more of it may
 * come through another descriptor. Reports a deferred refusal and keeps it,
 * since this may be a child that merely inherited the descriptor. */
int intake_judge(struct intake *intake);

/* fsync(2), and the last close. Stores an unfinished line, and reports as
 * intake_judge() does. None of these three syncs the store. */
int intake_finish(struct intake *intake);

void intake_close(struct intake *intake); /* takes NULL */
