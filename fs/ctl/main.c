/* main.c: rrdfsctl's command line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fs/ctl/commands.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] = "usage: rrdfsctl check [--repair] STORE\n"
                            "       rrdfsctl import [--verify] DIR MOUNTDIR\n"
                            "       rrdfsctl backup MOUNTPOINT DEST\n"
                            "       rrdfsctl sql MOUNTPOINT QUERY [OPTIONS]\n"
                            "       rrdfsctl restart MOUNTPOINT\n"
                            "       rrdfsctl forward [--start TIME] MOUNTDIR\n";

static const char help[] =
    "\n"
    "check    Verifies every checksum, and the catalog, of a store that is\n"
    "         not mounted. With --repair, damaged rows become unknown, the\n"
    "         rest is kept, and the catalog is rebuilt.\n"
    "import   Copies the RRD files, dumps, whisper files and MRTG logs "
    "beneath\n"
    "         DIR into a mount, with owners and modes: DIR/a/b.rrd becomes\n"
    "         MOUNTDIR/a/b. Also restores a tar or rsync copy of a mount. It\n"
    "         is safe to run again: the later last update wins. --verify\n"
    "         compares every row.\n"
    "backup   Writes a consistent, mountable copy of a live store to DEST,\n"
    "         which must be new or empty.\n"
    "restart  Has the rrdfs that is now installed take the mount over, with\n"
    "         its configuration read anew. Open files stay, and requests "
    "wait.\n"
    "         Exits with 3 if only a stop and a start will do.\n"
    "sql      Prints the answer to a SELECT over the tables data, samples,\n"
    "         summary and metrics, as CSV. OPTIONS are as in a file's name:\n"
    "         start=-7d,step=1h.\n"
    "forward  Sends the history of the metrics beneath MOUNTDIR to the server\n"
    "         that the daemon forwards to. With --start, only what came\n"
    "         after TIME, such as -30d. It is safe to run again.\n"
    "\n"
    "The exit status is 0 if all went well, 1 if not, and 2 for wrong usage.\n";

struct arguments {
    const char *words[4]; /* the command and its operands */
    int count;            /* may exceed those kept */
    const char *option, *value;
    bool help, version;
};

static int misuse(const char *problem, const char *word)
{
    fprintf(stderr, "rrdfsctl: %s%s\n%s", problem, word, usage);
    return EXIT_USAGE;
}

static int split(int argc, char **argv, struct arguments *out)
{
    bool options_ended = false;

    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        /* SQL may begin with a comment, but no option has a newline. */
        if (options_ended || word[0] != '-' || strchr(word, '\n')) {
            if (out->count < 4)
                out->words[out->count] = word;
            out->count++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            out->help = true;
        } else if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
            out->version = true;
        } else if (out->option) {
            return misuse("one option too many: ", word);
        } else if (strncmp(word, "--start=", strlen("--start=")) == 0) {
            out->option = "--start";
            out->value = strchr(word, '=') + 1;
        } else if (strcmp(word, "--start") == 0) {
            out->option = word;
            out->value = argv[++i];
            if (!out->value)
                return misuse("no time after ", word);
        } else {
            out->option = word;
        }
    }
    return 0;
}

static int check_usage(const struct arguments *given, const char *option,
                       int operands)
{
    if (given->option && strcmp(given->option, option) != 0)
        return misuse("unknown option ", given->option);
    if (given->count != 1 + operands)
        return misuse("wrong number of arguments for ", given->words[0]);
    return 0;
}

static int run(const struct arguments *given)
{
    const char *const *words = given->words;
    const bool option = given->option != NULL;

    if (given->count == 0)
        return misuse("no command", "");
    if (strcmp(words[0], "check") == 0)
        return check_usage(given, "--repair", 1)
                   ? EXIT_USAGE
                   : command_check(words[1], option);
    if (strcmp(words[0], "import") == 0)
        return check_usage(given, "--verify", 2)
                   ? EXIT_USAGE
                   : command_import(words[1], words[2], option);
    if (strcmp(words[0], "backup") == 0)
        return check_usage(given, "", 2) ? EXIT_USAGE
                                         : command_backup(words[1], words[2]);
    if (strcmp(words[0], "restart") == 0)
        return check_usage(given, "", 1) ? EXIT_USAGE
                                         : command_restart(words[1]);
    if (strcmp(words[0], "sql") == 0)
        return check_usage(given, "", words[3] ? 3 : 2)
                   ? EXIT_USAGE
                   : command_sql(words[1], words[2], words[3]);
    if (strcmp(words[0], "forward") == 0)
        return check_usage(given, "--start", 1)
                   ? EXIT_USAGE
                   : command_forward(words[1], given->value);
    return misuse("unknown command ", words[0]);
}

int main(int argc, char **argv)
{
    struct arguments given = { 0 };
    int status = split(argc, argv, &given);

    tzset();
    if (status)
        return status;
    if (given.help)
        printf("%s%s", usage, help);
    else if (given.version)
        puts("rrdfsctl " RRDFS_VERSION);
    else
        status = run(&given);
    return fflush(stdout) == 0 ? status : EXIT_FAILURE;
}
