rrdfs(7)

# NAME

rrdfs - time series as directories of files

# DIRECTORIES

*mkdir* makes a plain directory. It becomes a metric when _update_, _event_,
_definition.yaml_, _dump.xml_, _archive.rrd_ or _data.csv_ is first written in
it, and a view when _view.sql_ is. *mv*, *chmod* and *chown* work as usual.
*rm -r* moves metrics to _.rrdfs/trash_, from where *mv* brings them back.

Files of other names can be made only beneath the *rrd_directories* of
*rrdfs.yaml*(5), where RRDtool programs keep their data.

# FILES OF A METRIC

_update_
	Takes samples, one a line.

_last_, _value_
	The last sample; the latest values, with rates for counters.

_definition.yaml_
	Step, sources and archives. Writing changes them and keeps the history. It
	also takes the arguments of *rrdtool create*.

_data.csv_, _data.json_, _summary.json_
	Consolidated rows, and their statistics. _data.csv_ takes a table.

_samples.csv_
	The latest samples, exactly as they were written.

_graph.svg_, _graph.png_, _graph.txt_
	A plot.

_dump.xml_, _archive.rrd_, _info_
	The metric in RRDtool's formats. Writing to the first two imports.

_errors_
	The latest refusals and warnings, each with its cause.

_update,old=merge_, _update,old=replace_
	Take samples from before the last one, and corrections. *old=* also goes on
	_data.csv_ and on the streams.

_event_
	Counts each line as one event, in any order. Its first line makes a plain
	directory a metric of events, which is read with *cf=count*, *cf=sum* or a
	percentile such as *cf=p99*.

_follow_
	Blocks, and prints each new sample.

_erase_
	Takes a range (*start=-2h,end=-1h*), a threshold (*source=rx,above=1e9*) or
	*after=*_TIME_, and makes those rows unknown.

_pages_
	Which blocks are hot, and which are in memory.

Not all are listed by *ls*. Beside a metric _NAME_ there is _NAME.rrd_, which
*rrdtool* can read and update. In any directory, _index.csv_, _index.html_,
_all.csv_, _all.svg_ and _all.prom_ cover all metrics beneath it.

# SAMPLES

```
0.42          1700000000:0.42          2026-12-25T10:00:00Z:5
N:1200:U      1700000000.25 7          N rx=1200 tx=90
```

With several fields the first is the time, and *N* is now. *U* is unknown. A
write fails with *EINVAL* for what is not a sample, *ETIME* for one that is not
later than the last, and *ERANGE* for one too far in the future.

# QUERIES

Options go into a file's name: _data,start=-7d,cf=max,step=1h.csv_.

*start*, *end*
	Epoch seconds, ISO 8601, *now*, an offset such as *-90m*, or the beginning
	of *today*, *yesterday* or *2026-11*.

*cf*, *step*, *source*
	The function (*average*, *min*, *max*, *last*, *sum*; for events also *count*
	and percentiles), the width of a row, and which sources. The steps *day*,
	*week*, *month* and *year* follow the calendar.

*zone*
	The time zone of dates, calendar rows and labels: *zone=Europe%2FBerlin*.

*shift*, *scale*
	Show the rows of that long ago, and multiply the values.

*combine*, *top*
	For _all_: one column for each source's name (*sum*, *average*, *min*,
	*max*, *count*), and only the columns with the highest averages.

*time*
	*epoch* or *iso*.

*match*, *label*
	Which metrics _index_ and _all_ cover: a glob, or *label=env:prod*.

*find*, *quiet*
	The same by words in the path or labels, or with *quiet=yes* those whose last
	sample is older than their heartbeat.

*width*, *height*, *title*
	For graphs.

In a value, *%XX* stands for any byte. A wrong option is *EINVAL*, and _errors_
says why.

# VIEWS

Writing a SELECT to _view.sql_ makes a plain directory a view. It runs with its
reader's rights, over the tables *data* and *samples* (time, path, source,
value), *summary* and *metrics*. _data.csv_ and _data.json_ give the answer; if
its first column is *time*, so do _value_, _summary.json_ and the graphs.
_follow,every=30s_ runs it again and again, and prints *+* or *-* and each row
that comes or goes.

# FILES AT THE ROOT

_.rrdfs/update_, _.rrdfs/graphite_
	Take lines for many metrics: _PATH SAMPLE_, and _a.b.c VALUE TIME_.

_.rrdfs/statsd_, _.rrdfs/influx_, _.rrdfs/prometheus_
	Unlisted. Take StatsD's lines, InfluxDB's line protocol and Prometheus'
	text format. With _,under=DIRECTORY_ after the name of any of these five,
	paths start in that directory.

_.rrdfs/errors_, _.rrdfs/stats_, _.rrdfs/config.yaml_
	The whole mount's refusals, its counters, and the configuration in force.

_.rrdfs/trash_
	Metrics that were removed or replaced, under the time at which that happened.

_.rrdfs/backup_, _.rrdfs/sql_
	Unlisted. They serve the *rrdfsctl*(1) commands of those names.

# SEE ALSO

*rrdfs*(1), *rrdfsctl*(1), *rrdfs.yaml*(5), and the full manual in
_share/doc/rrdfs_.
