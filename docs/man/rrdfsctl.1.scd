rrdfsctl(1)

# NAME

rrdfsctl - check, fill, query, back up and restart rrdfs

# SYNOPSIS

*rrdfsctl check* [*--repair*] _STORE_

*rrdfsctl import* [*--verify*] _DIR_ _MOUNTDIR_

*rrdfsctl backup* _MOUNTPOINT_ _DEST_

*rrdfsctl sql* _MOUNTPOINT_ _QUERY_ [_OPTIONS_]

*rrdfsctl restart* _MOUNTPOINT_

*rrdfsctl forward* [*--start* _TIME_] _MOUNTDIR_

*rrdfsctl* *--help* | *--version*

# COMMANDS

*check*
	Verify every checksum and the catalog of a store that is not mounted. With
	*--repair*, make damaged rows unknown and rebuild the catalog. After an
	unmount, it waits up to a minute for the daemon to close the store.

*import*
	Copy a tree of RRD files, dumps, whisper files and MRTG logs into a mount,
	with their owners and modes: _a/b.rrd_ becomes the metric _a/b_. Files with
	no suffix are known by their content, and the rest are counted. It also restores
	a *tar* or *rsync* copy of a mount. On a second run the
	later last update wins. With *--verify*, compare every row afterwards.

*backup*
	Write a consistent copy of a mounted store, which can itself be mounted.
	_DEST_ must be new or empty.

*sql*
	Print the answer to a SELECT as CSV, with a header. The tables are those of a
	view; see *rrdfs*(7). _OPTIONS_ are as in a file's name, such as
	_start=-7d,step=1h_. It reads only what you have the right to read.

*restart*
	Have the *rrdfs* that is now installed take the mount over, with its
	configuration read anew, and return when it answers. Open files stay, and
	requests wait. If it cannot start, the old one goes on serving. For root
	and the daemon's user.

*forward*
	Send the history of the metrics at and beneath _MOUNTDIR_ to the server that
	the daemon forwards to, and print a line for each metric. With *--start*,
	send only what came after _TIME_, such as _-30d_ or _2026-01-01_. It is safe
	to run again. It needs the right to read the configured token or password.

# EXIT STATUS

0 if all went well, 1 if not, and 2 for wrong usage. *restart* exits with 3 if
only a stop and a start will do.

# SEE ALSO

*rrdfs*(1), *rrdfs*(7)
