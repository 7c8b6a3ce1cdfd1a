rrdfs.yaml(5)

# NAME

rrdfs.yaml - the configuration of rrdfs

# DESCRIPTION

A YAML file, named by *rrdfs -c*; the packaged service reads _/etc/rrdfs.yaml_.
Every key is optional. *SIGHUP* reloads it, and _.rrdfs/config.yaml_ in the mount
shows every value in force.

# KEYS

*sync*: 1s
	The most that a power cut may cost. *always* syncs before a write returns.

*checkpoint*: 30m
	The longest that finished rows wait in memory. They are safe in the journal.

*hot_horizon*: 1h
	Blocks due to be written within this time stay in memory.

*cache*: 64MiB
	Memory for rendered files, shared by all readers.

*max_future*: 10m
	How far ahead of the clock a sample may be. One step of its metric is always
	allowed.

*view_timeout*: 10s
	How long one run of a view may take.

*trash*: 7d
	How long removed and replaced metrics are kept.

*io*: mmap
	How archives are read and written: *mmap*, *pread* or *direct*.

*journal_fill*: allocate
	How a new segment of the journal gets its space: *allocate*, *write* or
	*map*.

*max_metrics*: none
	The most metrics that the store may hold, not counting the trash. One more is
	refused with EDQUOT.

*keep_free*: auto
	Whatever would grow the store is refused with ENOSPC if it would leave less
	than this free on the disk. *auto* is 5% of the disk, and at most 1GiB.

*ram_per_user*: 256MiB
	Memory for one user's metrics of *mode: ram*. Root and the daemon's user
	have no limit.

*max_waiting*: auto, *max_journal*: auto
	The memory for rows that wait for a checkpoint, and the disk space for the
	journal. At half of either a checkpoint starts, and at the whole, writers
	wait for it. *auto* grows with the number of metrics.

*list_rrd_names*: false
	Show _NAME.rrd_ in listings, for front ends that scan for them.

*rrd_directories*
	A list of globs. At and beneath these directories, the mount looks like the
	data directory of an RRDtool program: _NAME.rrd_ is listed, and can be
	removed and renamed, and files of any other name can be made.

*listen*
	A list of listeners. Each has a *protocol* (update, graphite, statsd, influx
	or http) and an *address* (tcp:_HOST_:_PORT_, udp:_HOST_:_PORT_ or
	unix:_PATH_). A port needs the *user* whose rights its clients have; a unix
	socket takes *owner*, *group* and *mode*. Paths start at the directory
	*under*. The limits are *max_metrics* (10000), *max_clients* (1024, or 256
	for http) and *timeout* (none, or 30s for http). An http listener takes
	samples only with *write: true*, and off loopback it needs a *token_file*.

*rrdcached*
	Serve the rrdcached protocol. *listen* is unix:_PATH_, with *owner*,
	*group*, *mode*, and the commands to *allow*. *tcp* is a port, with
	*tcp_user* and *tcp_allow*.

*forward*
	Send samples on by Prometheus remote write, to *url*. Also *instance*,
	*bearer_token_file*, *username*, *password_file*, *ca_file*, *queue*
	(256MiB) and *timeout* (30s).

*templates*
	A list of definitions, each with a glob to *match*. A metric that is made by
	its first sample takes the first that matches its path.

# SEE ALSO

*rrdfs*(1), *rrdfs*(7), and _share/doc/rrdfs/examples/rrdfs.yaml_.
