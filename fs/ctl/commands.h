/* commands.h: the commands of rrdfsctl. Each returns its exit status. */
#pragma once

#include <stdbool.h>

int command_check(const char *store_path, bool repair);
int command_backup(const char *mountpoint, const char *destination);
int command_restart(const char *mountpoint);
int command_import(const char *from, const char *to, bool verify);
int command_forward(const char *directory, const char *start); /* or NULL */
int command_sql(const char *mountpoint, const char *sql, const char *options);
