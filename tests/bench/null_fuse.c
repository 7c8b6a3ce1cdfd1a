/* null_fuse MOUNTPOINT: the floor under any FUSE daemon. It has one file,
 * `update`, and answers the same requests as rrdfs must for an `echo`, on
 * libfuse's single-threaded loop. It only counts bytes, and prints the count
 * when it ends. */
#define FUSE_USE_VERSION 35

#include <errno.h>
#include <fuse_lowlevel.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    UPDATE_INODE = FUSE_ROOT_ID + 1,
    CACHE_SECONDS = 3600,
};

static struct stat stat_of(fuse_ino_t inode)
{
    return (struct stat){
        .st_ino = inode,
        .st_mode = inode == UPDATE_INODE ? S_IFREG | 0644 : S_IFDIR | 0755,
        .st_nlink = 1,
        .st_uid = getuid(),
    };
}

static void null_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const struct fuse_entry_param entry = { .ino = UPDATE_INODE,
                                            .attr = stat_of(UPDATE_INODE),
                                            .attr_timeout = CACHE_SECONDS,
                                            .entry_timeout = CACHE_SECONDS };

    if (parent == FUSE_ROOT_ID && strcmp(name, "update") == 0)
        fuse_reply_entry(request, &entry);
    else
        fuse_reply_err(request, ENOENT);
}

static void null_getattr(fuse_req_t request, fuse_ino_t inode,
                         struct fuse_file_info *file)
{
    const struct stat stat = stat_of(inode);

    (void)file;
    fuse_reply_attr(request, &stat, CACHE_SECONDS);
}

static void null_open(fuse_req_t request, fuse_ino_t inode,
                      struct fuse_file_info *file)
{
    (void)inode;
    file->direct_io = 1;
    fuse_reply_open(request, file);
}

static void null_write(fuse_req_t request, fuse_ino_t inode, const char *data,
                       size_t size, off_t offset, struct fuse_file_info *file)
{
    (void)inode, (void)data, (void)offset, (void)file;
    *(size_t *)fuse_req_userdata(request) += size;
    fuse_reply_write(request, size);
}

static void null_close(fuse_req_t request, fuse_ino_t inode,
                       struct fuse_file_info *file)
{
    (void)inode, (void)file;
    fuse_reply_err(request, 0);
}

int main(int argc, char **argv)
{
    static const struct fuse_lowlevel_ops operations = {
        .lookup = null_lookup,
        .getattr = null_getattr,
        .open = null_open,
        .write = null_write,
        .flush = null_close,
        .release = null_close,
    };
    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);
    size_t bytes = 0;
    struct fuse_session *session =
        fuse_session_new(&arguments, &operations, sizeof operations, &bytes);

    if (argc != 2 || !session || fuse_set_signal_handlers(session) != 0 ||
        fuse_session_mount(session, argv[1]) != 0)
        return 1;
    fuse_session_loop(session);
    fuse_session_unmount(session);
    fuse_remove_signal_handlers(session);
    fuse_session_destroy(session);
    fuse_opt_free_args(&arguments);
    printf("%zu\n", bytes);
    return 0;
}
