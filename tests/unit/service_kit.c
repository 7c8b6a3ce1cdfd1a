#include "tests/unit/service_kit.h"

#include <ftw.h>
#include <stdio.h>

#include "fs/core/paths.h"
#include "store/base/cleanup.h"

void service_kit_open(struct service_kit *kit, const char *config)
{
    AUTO(config_releasep) const struct config *parsed = NULL;
    const struct store_options options = {
        .settings = store_default_settings(),
        .reserved_names = paths_reserved_names,
        .no_threads = true,
    };
    struct error err = { .text = "cannot make a folder" };

    *kit = (struct service_kit){ .folder = "/tmp/rrdfs-test-XXXXXX" };
    if (!mkdtemp(kit->folder) ||
        config_parse("test", config, strlen(config), &parsed, &err) < 0 ||
        service_init(&kit->service, parsed, &err) < 0 ||
        io_posix_open(kit->folder, true, &kit->io, &err) < 0 ||
        store_open(kit->io, &options, &kit->service.store, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        abort();
    }
    kit->service.store_path = kit->folder;
}

static int remove_entry(const char *path, const struct stat *stat, int type,
                        struct FTW *place)
{
    (void)stat, (void)type, (void)place;
    return remove(path);
}

void service_kit_close(struct service_kit *kit)
{
    store_abandon(kit->service.store);
    service_destroy(&kit->service);
    io_posix_close(kit->io);
    nftw(kit->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
