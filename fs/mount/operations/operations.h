/* operations.h: the handlers of the kernel's requests. Each replies exactly
 * once, or parks the request, or hands it to a job that will reply. */
#pragma once

#include <fuse_lowlevel.h>

/* lookup.c */
void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name);
void on_forget(fuse_req_t req, fuse_ino_t number, uint64_t lookups);

/* attributes.c */
void on_getattr(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info);
void on_setattr(fuse_req_t req, fuse_ino_t number, struct stat *wanted,
                int fields, struct fuse_file_info *info);

/* directory.c */
void on_readdir(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
                struct fuse_file_info *info);
void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode);
void on_fsyncdir(fuse_req_t req, fuse_ino_t number, int data_only,
                 struct fuse_file_info *info);
void on_statfs(fuse_req_t req, fuse_ino_t number);

/* remove.c */
void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name);
void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name);

/* rename.c */
void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name,
               fuse_ino_t new_parent, const char *new_name, unsigned flags);

/* open.c */
void on_open(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info);
void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
               struct fuse_file_info *info);
void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
              dev_t device);
void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent,
                const char *name);
void on_link(fuse_req_t req, fuse_ino_t number, fuse_ino_t parent,
             const char *name);

/* io.c */
void on_read(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
             struct fuse_file_info *info);
void on_write(fuse_req_t req, fuse_ino_t number, const char *data, size_t size,
              off_t offset, struct fuse_file_info *info);
void on_flush(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info);
void on_fsync(fuse_req_t req, fuse_ino_t number, int data_only,
              struct fuse_file_info *info);
void on_poll(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info,
             struct fuse_pollhandle *poller);
void on_release(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info);

/* succession/restart.c */
void on_ioctl(fuse_req_t req, fuse_ino_t number, unsigned command,
              void *address, struct fuse_file_info *info, unsigned flags,
              const void *input, size_t input_size, size_t output_size);
