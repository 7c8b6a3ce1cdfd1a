/* forward_absent.c: the command `forward` in a build that has no libcurl. */
#include <stdlib.h>

#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"

int command_forward(const char *directory, const char *start)
{
    (void)directory;
    (void)start;
    say(stderr, "rrdfsctl: this rrdfsctl was built without libcurl; build it "
                "with -Dforward=enabled");
    return EXIT_FAILURE;
}
