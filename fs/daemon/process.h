/* process.h: the chores of being a daemon, for the holder and its servers. */
#pragma once

#include <stdbool.h>

/* Blocks SIGTERM, SIGINT, SIGHUP and perhaps SIGCHLD, and returns a signalfd
 * for them, or -1. Threads and children inherit the mask. */
int process_catch_signals(bool of_children);

/* Ends as if the signal had never been blocked. */
_Noreturn void process_die_of(int number);

/* Leaves the terminal and its session, and logs to syslog from now on. Not
 * before the mount: an automounter lets only its own process group through. */
void process_detach(void);

/* Says that the mount answers, if systemd is waiting for that. */
void process_tell_systemd(void);
