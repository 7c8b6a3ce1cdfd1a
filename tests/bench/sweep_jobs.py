"""The sweep's table. A job is a name, what prepares it, and the command that is timed.

Commands are bash's, in the mount, and their work grows as $n does; only `send DOOR FILE` and
`scatter DOOR FILE` are the sweep's own. A story has a daemon to itself. Its first job fills the
store, and each other job needs no more than that."""

Job = tuple[str, ...]

CONFIG = """\
overcommit: true
view_timeout: 10m
rrdcached: {{listen: "unix:{out}/sock"}}
rrd_directories: [munin]
notify: {{chat: {{webhook: "{peer}/hook"}}}}
templates:
  - {{match: "wide*", archives: [{{keep: 1h}}, {{cf: max, resolution: 5m, keep: 1d}}]}}
"""

SHELL = r"""
each() { seq -f "$1" 0 $((n - 1)); }
get() { curl -fsS --fail-early "$@"; }
post() { get --data-binary "@$1" "$url/$2" "${@:3}"; }
sql() { rrdfsctl sql . "$@"; }
await() { until "$@"; do sleep 0.05; [ $SECONDS -lt 60 ]; done; }
counted() { awk "/^rrdfs_$1 / { exit \$2 < $2 }" .rrdfs/stats; }
reload() { echo "$1" >> $config; kill -HUP $pid; await grep -q "$2" .rrdfs/config.yaml; }
alert() { mkdir -p alerts/$1; echo "{$2}" > alerts/$1/alert.yaml; }
fired() { await grep -q firing alerts/$1/state.csv; cat alerts/$1/state.csv; }
define() {
    mkdir $1
    echo "{sources: [load, {name: rx, type: meter}, {name: up, type: state}], samples: ${2:-16MiB}, archives: [
        {rows: $((2500 * n))}, {resolution: 5m, keep: ${n}d}, {cf: max, resolution: 5m, keep: ${n}d}]}" \
        > $1/definition.yaml
}
fill() { define $1 $3; cp $2 $1/update; }
all=start=$((now - 20000 * n)) lately=start=$((now - 2000 * n)) hour=start=$((now - 3600))
"""


def reading(*files: str) -> list[Job]:
    return [(file.replace("$", ""), f"cat {file}") for file in files]


def asking(options: str, **queries: str) -> list[Job]:
    return [(f"sql-{name}", f'sql "{query}" {options}') for name, query in queries.items()]


def redefining(prepare: str, **edits: str) -> list[Job]:
    return [(f"redefine-{name}", prepare.format(name), f'sed -i "{edit}" {name}/definition.yaml')
            for name, edit in edits.items()]


STORIES: dict[str, list[Job]] = {
    # A tree of n hosts with 100 metrics each.
    "hosts": [
        ("graphite", "cp $in/graphite .rrdfs/graphite"),
        ("find", "find hosts -maxdepth 3"),
        ("ls-l", "ls -l $(each hosts/web%g/load-0/shortterm)"),
        ("last", "cat hosts/*/cpu-[0-4]/user/{last,value}"),
        ("echo", "for m in hosts/*/df-*/used; do echo 1 > $m/update; done"),
        *reading("index.csv", "index,find=user.csv", "all.prom", "all,$hour,step=5m.csv",
                 "all,$hour,step=5m.json", "all,$hour,combine=sum.csv", "all,$hour,top=5.csv",
                 "all,match=rx,$hour.svg", "index.html", "index.js", "index,find=user.js",
                 "all,$hour,combine=average.js"),
        ("http-pages", "get $(each $url/hosts/web%g/index.js)"),
        ("http-cards", "get $(each $url/hosts/web%g/cpu-[0-4]/user/graph,$hour,width=400.js)"),
        *asking("$hour,step=5m",
                sum="SELECT time, sum(value) FROM data WHERE path GLOB 'hosts/*' GROUP BY time",
                group="SELECT part(path, 2) AS host, percentile(value, 95) FROM data GROUP BY host",
                join="SELECT time, a.value / b.value FROM data a JOIN data('shift=5m') b USING (time, path, source)",
                pairs="SELECT a.path, a.value / b.value FROM data a JOIN data b ON a.time = b.time "
                      "AND b.path = replace(a.path, 'used', 'free') WHERE a.path GLOB '*/used'",
                hosts="SELECT time, a.value / b.value FROM data a JOIN data b USING (time) WHERE "
                      "part(a.path, 2) = part(b.path, 2) AND a.path GLOB '*df-0/used' AND b.path GLOB '*df-0/free'",
                subquery="SELECT (SELECT max(value) FROM data WHERE path = m.path) FROM metrics m",
                summary="SELECT path, p95 FROM summary JOIN metrics USING (path) ORDER BY p95"),
        ("view", "mkdir view; echo \"SELECT time, part(path, 2) AS host, avg(value) FROM data "
         "WHERE path GLOB '*/user' GROUP BY 1, 2\" > view/view.sql",
         "cat view/data,$hour.json view/graph,$hour.svg view/summary,$hour.json"),
        ("alert-above", "alert high 'match: hosts, above: 50'; fired high"),
        ("alert-sql", "alert sql 'sql: SELECT path FROM metrics WHERE step > 1'; fired sql"),
        ("alert-each", "for h in $(each web%g); do alert $h \"match: hosts/$h, below: 45\"; done; fired $h"),
        ("alert-notify", "alert told 'match: hosts/*/cpu-0/*, above: 0, notify: [chat]'; "
         "await counted notify_sent_total $((3 * n))"),
        ("alert-files", "alert low 'match: hosts, below: 50'; fired low",
         "cat alerts/low/history.csv alerts.csv alerts.js all.prom"),
        ("alert-trial", "alert try 'match: hosts, above: 69, for: 2m'", "cat alerts/try/trial,$hour.csv"),
        ("alert-trial-silent", "alert quiet 'match: hosts/*, silent: 1h'", "cat alerts/quiet/trial.csv"),
        ("alert-watch", "alert seen 'match: hosts/*/cpu-0/*, above: 0'; fired seen",
         "rrdfsctl watch alerts/seen echo > $out/seen & await awk \"END { exit NR < 3 * $n }\" $out/seen; kill $!; "
         "wait $! || cat $out/seen"),
        ("refusals", "cp $in/too-old .rrdfs/update 2> $out/refused || cat .rrdfs/errors"),
        ("backup", "rrdfsctl backup . $out/backup; ls $out/backup"),
        ("check", "rrdfsctl backup . $out/checked", "rrdfsctl check $out/checked; ls $out"),
        ("restart", "rrdfsctl restart .; cat .rrdfs/stats"),
        ("forward-history", "reload \"forward: {url: '$peer/'}\" forward; each 'few/%g 1' > .rrdfs/update",
         "rrdfsctl forward few; sed -i /^forward/d $config; kill -HUP $pid"),
        ("chmod", "chmod 750 hosts/* hosts/*/cpu-*"),
        ("mv", "for m in $(each hosts/web%g/disk-0); do mv $m $m.old; done"),
        ("rm", "rm -r hosts/*/net-[0-2]"),
        ("undo", "rm -r hosts/*/net-3", "for m in .rrdfs/trash/*/hosts/*/net-3; do mv $m ${m#.*/*/*/}; done"),
        ("empty-trash", "rm -r hosts/*/net-[4-6]", "rm -r .rrdfs/trash/*"),
        ("restore", "rrdfsctl backup . $out/restored", "rrdfsctl restore $out/restored hosts ."),
        ("trash-tree", "mv hosts .rrdfs/trash"),
    ],
    # One directory of 100 n series with labels, and the other ways in.
    "agents": [
        ("prometheus", "cp $in/scrapes .rrdfs/prometheus,under=node"),
        ("ls", "ls node"),
        *reading("all.prom", "index,label=mode:user.csv", "node/index.js"),
        *[(name, f"post $in/{name} api/v1/read")
          for name in ("read-names", "read-rates", "read-series", "read-listed")],
        *asking("$hour", label="SELECT label(path, 'mode') AS mode, count(*) FROM samples GROUP BY mode"),
        ("remote-write", "post $in/write api/v1/write"),
        *[(name, f"cp $in/{name} .rrdfs/{name},under=file") for name in ("update", "influx", "statsd")],
        *[(f"{way}-{name}", f"{verb} {name} $in/{name}") for way, verb in (("tcp", "send"), ("udp", "scatter"))
          for name in ("update", "graphite", "influx", "statsd")],
        ("http-update", "post $in/update .rrdfs/update,under=http"),
        ("http-influx", "post $in/influx.gz write?db=a -H 'Content-Encoding: gzip'"),
        ("http-each", "post <(echo a 1) .rrdfs/update,under=posted[1-$((5 * n))]"),
        ("scrape", "reload \"scrape: [{url: '$peer/metrics.txt', under: far, every: 1s, max_metrics: none}]\" far; "
         "await compgen -G far/up\\*; sed -i /^scrape/d $config; kill -HUP $pid"),
        ("forward", "reload \"forward: {url: '$peer/'}\" forward",
         "cp $in/update .rrdfs/update,under=sent; await counted forward_sent_total $((500 * n))"),
    ],
    # 5 n metrics as RRDtool's users have them.
    "rrd": [
        ("socket-create", "send rrdcached $in/creates"),
        *[(f"socket-{name}", f"send rrdcached $in/{name}") for name in ("updates", "batch", "questions")],
        ("in-place", "each \"update rrd/m%g.rrd $((now + 10)):1\" | rrdtool -"),
        ("copy-out", "tar -cf $out/tar $(each rrd/m%g); ls $out"),
        ("import", "mkdir $out/old; cp $(each rrd/m%g.rrd) $out/old", "rrdfsctl import --verify $out/old new"),
        ("import-mount", "rrdfsctl import rrd copy"),
        ("merge", "rrdfsctl import rrd before; rrdfsctl import rrd after", "rrdfsctl merge before after"),
        ("ordinary", "mkdir munin; for f in $(each munin/%g); do echo a | tee $f.{html,png,txt}; done; "
         "ls -l munin; rm munin/*"),
        ("templates", "(echo templates:; each '  - {match: \"a%g/*\", step: 1m}') > $out/t; "
         "sed -i -e '/^templates/d' -e \"/wide/{r $out/t\" -e 'd}' $config; reload '' a0/; "
         "cp $in/update .rrdfs/update"),
    ],
    # One metric with 2,000 n samples.
    "history": [
        ("back-fill", "fill port $in/samples"),
        *reading(*(f"port/{file}" for file in (
            "data,$all.csv", "data,$all,time=iso,zone=Europe%2FBerlin.json", "data,$all,step=70s,cf=min.csv",
            "data,$all,step=day,cf=sum,source=rx.csv", "data,$all,cf=sum,step=1h,source=load.csv",
            "data,$all,type=meter,source=load.csv", "summary,$all.json", "samples.csv", "graph,$all.svg",
            "graph,$all.png", "graph,$all.txt", "graph,$all.js", "dump.xml", "archive.rrd"))),
        ("http", "get $url/port/data,$all,cf=max.csv"),
        ("remote-read", "post $in/read-port api/v1/read | tee $out/read; [ $(wc -c < $out/read) -gt 100 ]"),
        ("socket-fetch", "rrdtool fetch -d $sock port.rrd AVERAGE -s ${all#*=}"),
        *asking("$all,step=10s",
                window="SELECT value - lag(value) OVER (ORDER BY time) FROM data WHERE source = 'load'",
                moving="SELECT avg(value) OVER (ORDER BY time ROWS 30 PRECEDING) FROM data WHERE source = 'rx'",
                shift="SELECT count(*) FROM data a JOIN data('shift=1h') b USING (time, path, source)",
                samples="SELECT regr_slope(value, time), percentile(value, 99) FROM samples"),
        ("trial", "alert load 'source: load, above: 3.5'", "cat alerts/load/trial,$all.csv"),
        ("trial-sql", "alert sql 'sql: \"SELECT path FROM data WHERE source = '\"'load' AND value > 3.5\\\"\"",
         "cat alerts/sql/trial,$all.csv"),
        ("forward-history", "reload \"forward: {url: '$peer/'}\" forward",
         "rrdfsctl forward port; sed -i /^forward/d $config; kill -HUP $pid; echo"),
        ("follow", "define followed", "exec 3< followed/follow; cat <&3 & cp $in/odd followed/update; "
         "rm -r followed; wait"),
        *[(name, f"define {name}", f"cp $in/{name} {name}/update,old=merge") for name in ("reversed", "shuffled")],
        ("between", "fill between $in/odd", "cp $in/even between/update,old=merge"),
        ("before-exact", "fill past $in/odd 4KiB", "cp $in/even past/update,old=replace"),
        ("corrections", "fill fixed $in/samples",
         "for i in {1..20}; do echo \"$((now - 900 * n * i)) load=7\" > fixed/update,old=replace; done"),
        *redefining("fill {} $in/samples", keep="s/keep: /keep: 1/", step="s/^step.*/step: 5s/", type="s/meter/counter/",
                    source="s/^sources:/&\\n  - {name: tx}/",
                    forecast="s/^archives:/&\\n  - {cf: hwpredict, keep: ${n}h, period: 1h}/"),
        *[(f"erase-{name}", f"fill {name} $in/samples", f"echo {order} > {name}/erase") for name, order in (
            ("range", "end=$((now - 10000 * n))"), ("spikes", "source=load,above=3.5"),
            ("after", "after=$((now - 10000 * n))"))],
        ("merge", "fill odd $in/odd; fill even $in/even", "rrdfsctl merge odd even"),
        ("import-rrd", "cp port.rrd $out", "cp $out/port.rrd copy.rrd"),
        ("import-dump", "cp port/dump.xml $out; mkdir dump", "cp $out/dump.xml dump"),
        ("import-whisper", "cp $in/load.wsp whisper.rrd"),
        ("in-place", "cp port.rrd edited.rrd", "rrdtool update edited.rrd $((now + 10)):1:1:1 $((now + 20)):2:2:1"),
        ("tune", "cp port.rrd tuned.rrd", "rrdtool tune tuned.rrd DS:tx:GAUGE:60:U:U"),
        *[(f"table-{name}", f"mkdir {name}; cp $in/{name}.csv {name}/data.csv") for name in ("plain", "sheet", "days")],
        ("table-merge", "fill onto $in/odd", "cp $in/plain.csv onto/data,old=merge.csv"),
    ],
    # One metric with 10 n sources.
    "fields": [
        ("influx", "cp $in/fields .rrdfs/influx"),
        *reading(*(f"wide/{file}" for file in (
            "definition.yaml", "info", "data,$hour.csv", "summary,$hour.json", "samples.csv", "graph,$hour.svg",
            "graph,$hour.js", "dump.xml", "all.prom", "all,$hour,combine=sum.csv"))),
        *asking("$hour", sources="SELECT source, avg(value) FROM data GROUP BY source"),
        ("alert", "alert any 'above: 5'; fired any; cat alerts/any/trial,$hour.csv"),
        *[(name, f"cp $in/{name} .rrdfs/influx") for name in ("new-fields", "split-fields")],
        *[(f"table-{name}", f"mkdir {name}-; cp $in/{name}.csv {name}-/data.csv") for name in ("wide", "names")],
        ("import", "cp wide.rrd $out", "cp $out/wide.rrd copy.rrd"),
        ("rename", r'sed -Ei "s/name: (stat_[0-9]+)/name: new_\1, was: \1/" wide/definition.yaml'),
        ("erase", "echo above=900 > wide/erase"),
    ],
    # 2,000 n events, one a second.
    "events": [
        ("event", "mkdir api; cp $in/events api/event"),
        *reading(*(f"api/{file}" for file in (
            "data,$lately,cf=p99.csv", "summary,$lately.json",
            "graph,$lately.svg", "archive.rrd"))),
        ("shuffled", "cp $in/old-events api/event"),
        ("table", "cp $in/events.csv api/data.csv"),
        ("combine", "cp $in/routes .rrdfs/statsd,under=routes", "cat routes/all,$hour,cf=p99,combine=merge.csv"),
        ("redefine", "sed -i 's/keep: 1d/keep: 3d/' api/definition.yaml"),
        ("erase", "echo start=$((now - 1000 * n)) > api/erase"),
    ],
}
