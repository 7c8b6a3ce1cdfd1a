rrdfs(1)

# NAME

rrdfs - mount a store of time series

# SYNOPSIS

*rrdfs* [*-f*] [*-c* _CONFIG_] [*-o* _OPTION_,...] _STORE_ _MOUNTPOINT_

# DESCRIPTION

*rrdfs* creates the directory _STORE_ if need be, recovers it, mounts it on
_MOUNTPOINT_, and returns once the mount answers. It clears a dead mount of its
own that a crash has left. Only one daemon can use a store at a time.

The daemon is two processes. The one that is started holds the mount, and its child
serves it. If the child dies, or on *rrdfsctl restart*, another takes its place while
requests wait. Signals are for the first.

*rrdfs*(7) describes the files in the mount.

# OPTIONS

*-f*, *--foreground*
	Stay in the foreground, and log to standard error instead of syslog.

*-c*, *--config* _CONFIG_
	Read this configuration: see *rrdfs.yaml*(5).

*-o* _OPTION_,...
	Mount options, as in *mount*(8) and *mount.fuse3*(8). *allow_other* lets
	other users in, subject to owners and modes. *ro* takes no writes through
	the mount. *config=*_CONFIG_ is *-c*, for fstab.

*-h*, *--help*
	Show the usage.

*-V*, *--version*
	Show the version.

# SIGNALS

*SIGHUP*
	Reload the configuration. A bad one is logged, and the old stays in force.

*SIGTERM*, *SIGINT*
	Unmount and stop cleanly, as *umount* and *fusermount3 -u* also do.

# EXIT STATUS

0 if all went well, 1 if not, and 2 for wrong usage.

# MOUNTING AT BOOT

Either *systemctl enable --now rrdfs*, which mounts _/var/lib/rrdfs_ on
_/var/lib/metrics_ and restarts the daemon if it fails, or a line in
_/etc/fstab_:

```
/var/lib/rrdfs /var/lib/metrics fuse.rrdfs nofail,allow_other,X-mount.mkdir 0 0
```

# EXAMPLES

```
mkdir metrics && rrdfs store metrics
mkdir metrics/load
echo 0.42 > metrics/load/update
cat metrics/load/last
fusermount3 -u metrics
```

# SEE ALSO

*rrdfs*(7), *rrdfs.yaml*(5), *rrdfsctl*(1), *fusermount3*(1)
