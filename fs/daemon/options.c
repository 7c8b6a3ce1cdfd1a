#include "fs/daemon/options.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "fs/core/resolve.h"
#include "fs/core/tether.h"
#include "store/base/cleanup.h"

#define CONFIG_OPTION "config="

static const char *const for_fuse[] = {
    "allow_other", "allow_root",   "auto_unmount",  "debug",   "ro",
    "rw",          "exec",         "noexec",        "noatime", "context=*",
    "fscontext=*", "defcontext=*", "rootcontext=*", NULL,
};

/* These speak to mount(8) or systemd, or make no difference here. */
static const char *const passed_over[] = {
    "",           "defaults",    "auto",     "noauto",
    "nofail",     "_netdev",     "user",     "user=*",
    "users",      "nouser",      "owner",    "group",
    "[xX]-*",     "comment=*",   "dev",      "nodev",
    "suid",       "nosuid",      "atime",    "relatime",
    "norelatime", "strictatime", "diratime", "nodiratime",
    "lazytime",   "nolazytime",  "async",    "default_permissions",
    NULL,
};

void options_print_help(void)
{
    fputs(
        "Usage: rrdfs [-f] [-c CONFIG] [-o OPTION,...] STORE MOUNTPOINT\n"
        "\n"
        "Shows the time series in STORE, which is made if need be, as\n"
        "directories of files under MOUNTPOINT.\n"
        "\n"
        "  -f, --foreground     stay in the foreground, and log to stderr\n"
        "  -c, --config CONFIG  read this YAML file, and again at each SIGHUP\n"
        "  -o allow_other       let other users in, as owners and modes allow\n"
        "  -o ro                take no writes through the mount\n"
        "  -o config=CONFIG     -c, for fstab\n"
        "  -h, --help\n"
        "  -V, --version\n"
        "\n"
        "  mkdir -p MOUNTPOINT/web1/load\n"
        "  echo 0.42 > MOUNTPOINT/web1/load/update\n"
        "  cat MOUNTPOINT/web1/load/data.csv\n"
        "\n"
        "To stop it: fusermount3 -u MOUNTPOINT. See also rrdfs(1).\n",
        stdout);
}

void options_print_version(void)
{
    puts("rrdfs " RRDFS_VERSION);
#ifndef HAVE_PNG
    puts("built without cairo: no graph.png");
#endif
#ifndef HAVE_FORWARD
    puts("built without libcurl: no forwarding");
#endif
}

static bool is_among(const char *option, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, option, 0) != 0)
        patterns++;
    return *patterns;
}

/* Not resolved: a link may point elsewhere by the next reload or restart. */
static int set_absolute(char **out, const char *path, struct error *err)
{
    AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

    free(TAKE(*out));
    if (path[0] != '/' && !here)
        return error_system(err, errno, "%s", path);
    if (asprintf(out, "%s%s%s", here ? here : "", here ? "/" : "", path) < 0) {
        *out = NULL;
        return error_no_memory(err);
    }
    return 0;
}

static int take_mount_options(struct options *options, const char *list,
                              struct error *err)
{
    AUTO_FREE char *copy = strdup(list);
    char *rest = copy;

    if (!copy)
        return error_no_memory(err);
    while (rest) {
        const char *option = strsep(&rest, ",");

        if (strncmp(option, CONFIG_OPTION, strlen(CONFIG_OPTION)) == 0) {
            if (set_absolute(&options->config, option + strlen(CONFIG_OPTION),
                             err) < 0)
                return error_result(err);
        } else if (is_among(option, for_fuse)) {
            buf_printf(&options->fuse, "%s,", option);
        } else if (!is_among(option, passed_over)) {
            return error_set(err, EINVAL, "unknown mount option '%s'", option);
        }
    }
    return 0;
}

static int take_paths(struct options *options, const char *store,
                      const char *mountpoint, struct error *err)
{
    AUTO_FREE char *config = NULL;

    if (resolve_path(mountpoint, NULL, &options->mountpoint, err) < 0)
        return error_wrap(err, "the mount point");
    if (resolve_path(store, options->mountpoint, &options->store, err) < 0)
        return error_wrap(err, "the store");
    if (resolve_is_within(options->mountpoint, options->store))
        return error_set(err, EINVAL, "the mount point %s is inside the store",
                         mountpoint);
    if (options->config &&
        resolve_path(options->config, options->mountpoint, &config, err) < 0)
        return error_wrap(err, "the configuration");

    /* The kernel checks all rights, whoever else is let in. */
    buf_add_text(&options->fuse, "default_permissions,subtype=rrdfs,fsname=");
    for (const char *c = options->store; *c; c++) {
        if (*c == ',' || *c == '\\')
            buf_add_char(&options->fuse, '\\');
        buf_add_char(&options->fuse, *c);
    }
    buf_add_char(&options->fuse, '\0');
    return buf_check(&options->fuse, err);
}

/* The holder has checked them. To look again might be to look into the mount,
 * which nobody answers for. */
static int take_from_holder(struct options *options, char **words,
                            struct error *err)
{
    options->action = ACTION_SERVE;
    buf_add(&options->fuse, words[2], strlen(words[2]) + 1);
    if (set_absolute(&options->store, words[0], err) < 0 ||
        set_absolute(&options->mountpoint, words[1], err) < 0 ||
        (words[3][0] && set_absolute(&options->config, words[3], err) < 0))
        return error_result(err);
    return buf_check(&options->fuse, err);
}

static int take_flag(struct options *options, int flag, const char *word,
                     struct error *err)
{
    switch (flag) {
    case 'f':
        options->foreground = true;
        return 0;
    case 'c':
        return set_absolute(&options->config, optarg, err);
    case 'o':
        return take_mount_options(options, optarg, err);
    case 'h':
        options->action = ACTION_HELP;
        return 0;
    case 'V':
        options->action = ACTION_VERSION;
        return 0;
    case ':':
        return error_set(err, EINVAL, "%s needs a value", word);
    default:
        return optopt ? error_set(err, EINVAL, "unknown option -%c", optopt)
                      : error_set(err, EINVAL, "unknown option %s", word);
    }
}

int options_parse(int count, char **words, struct options *out,
                  struct error *err)
{
    static const struct option long_flags[] = {
        { "foreground", no_argument, NULL, 'f' },
        { "config", required_argument, NULL, 'c' },
        { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'V' },
        { 0 },
    };
    int flag;

    if (count == 6 && strcmp(words[1], TETHER_FLAG TETHER_VERSION) == 0)
        return take_from_holder(out, words + 2, err);
    while ((flag = getopt_long(count, words, ":fc:o:hV", long_flags, NULL)) > 0)
        if (take_flag(out, flag, words[optind - 1], err) < 0)
            return error_result(err);
    if (out->action != ACTION_MOUNT)
        return 0;
    if (count - optind != 2)
        return error_set(err, EINVAL, "name a STORE and a MOUNTPOINT");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it is given
    if (set_absolute(&out->program, (const char *)getauxval(AT_EXECFN), err))
        return error_result(err);
    return take_paths(out, words[optind], words[optind + 1], err);
}

void options_free(struct options *options)
{
    free(options->store);
    free(options->mountpoint);
    free(options->config);
    free(options->program);
    buf_free(&options->fuse);
}
