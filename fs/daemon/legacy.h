/* legacy.h: what one server leaves to the next, in files in memory that the
 * holder keeps. */
#pragma once

#include "fs/core/service.h"
#include "fs/core/tether.h"

/* The file of notes (fs/mount/succession/notes.h), to close; made if need be.
 * Fails if this program cannot read it. */
int legacy_notes(struct tether *tether, struct error *err);

/* A start and a restart read the file at `path`. Any other server goes on with
 * the configuration that was in force, whatever has become of the file. */
int legacy_config(struct tether *tether, const char *path,
                  const struct config **out, struct error *err);
void legacy_leave_config(const struct config *config);

/* Takes up the metrics that live in memory, or logs what was lost. */
void legacy_take_memory(struct tether *tether, struct store *store);
int legacy_leave_memory(struct store *store, struct error *err);

/* Once the server serves: has the holder let go of all that was not taken. */
void legacy_settle(struct tether *tether);
