/* command.h: the protocol's verbs, one row and one function each. */
#pragma once

#include "fs/net/rrdcached/locate.h"
#include "fs/net/rrdcached/session.h"
#include "fs/net/rrdcached/words.h"

struct request {
    const struct command *command;
    struct session *session;
    struct service *service;
    const struct credentials *who;
    struct buf *out;
    struct words words; /* after the verb */
    struct place place; /* for the command to fill, unless a flag has it done */
    usec now;
    const struct config *config;
    struct commons *commons; /* NULL unless this is the loop */
};

/* Adds the whole reply to request->out. After a failure the session takes back
 * whatever was added, and answers with the error's text. On the loop,
 * EWOULDBLOCK has a waiter run the command again. */
typedef int command_fn(struct request *request, struct error *err);

enum {
    COMMAND_SLOW = 1 << 0,    /* may wait for the disk, or work for long */
    COMMAND_BATCH = 1 << 1,   /* may stand in a batch */
    COMMAND_CHANGES = 1 << 2, /* its reply waits for store_settle() */
    COMMAND_FREE = 1 << 3,    /* allowed whatever the configuration lists */
    COMMAND_ON_LOOP = 1 << 4, /* needs the commons */
    COMMAND_NAMES = 1 << 5,   /* its first word is put in request->place */
    COMMAND_READS = 1 << 6,   /* the same, and must be a readable metric */
};

struct command {
    const char *name;
    command_fn *run;
    unsigned flags;
    const char *arguments, *help;
};

/* In any case. NULL if there is none. */
const struct command *command_find(const char *name, size_t length);

/* Its bit in a set of allowed commands. */
uint32_t command_bit(const struct command *command);

/* The set for a list of names that ends with NULL; for NULL, all. */
int command_set(char *const *names, uint32_t *out, struct error *err);

int request_usage(const struct request *request, struct error *err);

/* Takes the next word as a file name, and locates it: see locate_metric(). */
int request_place(struct request *request, int rights, struct place *place,
                  struct error *err);

/* The same, and the metric must exist. */
int request_metric(struct request *request, int rights, struct place *place,
                   struct error *err);

/* Puts a refusal into the `errors` files, and returns it. */
int request_record(const struct request *request, struct node *node,
                   const char *input, const struct error *err);

/* Adds "N title", then the N lines of `body`. */
int request_reply_lines(struct request *request, const char *title,
                        const struct buf *body, struct error *err);

command_fn command_update;                      /* update.c */
command_fn command_create;                      /* create.c */
command_fn command_tune;                        /* tune.c */
command_fn command_fetch, command_fetch_binary; /* fetch.c */
command_fn command_info, command_dump;          /* describe.c */
command_fn command_first, command_last, command_list;
