#!/bin/sh
# Prints a line and exits with 1 if a source's average over the last PERIOD (5m)
# is above LIMIT, or is unknown. Otherwise it is silent, so cron sends no mail.
# Usage: alert.sh METRIC SOURCE LIMIT [PERIOD]
#
#   */5 * * * * /path/to/alert.sh /var/lib/metrics/web1/load 1min 4
set -eu
if [ $# -lt 3 ] || ! printf '%s\n' "$3" |
    grep -Eqx -- '-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?'; then
    echo "usage: alert.sh METRIC SOURCE LIMIT [PERIOD]; LIMIT is a number" >&2
    exit 2
fi
export METRIC="$1" SOURCE="$2" LIMIT="$3" PERIOD="${4:-5m}"

if ! rows=$(cat -- "$METRIC/data,start=-$PERIOD,source=$SOURCE.csv"); then
    tail -n 1 -- "$METRIC/errors" >&2 2>/dev/null || true
    exit 2
fi

printf '%s\n' "$rows" | LC_ALL=C awk -F, '
    NR > 1 && $2 != "" { sum += $2; count++ }
    END {
        name = ENVIRON["METRIC"] " " ENVIRON["SOURCE"]
        if (count == 0)
            printf "%s: no data for %s\n", name, ENVIRON["PERIOD"]
        else if (sum / count > ENVIRON["LIMIT"] + 0)
            printf "%s: %g over %s is above %s\n", name, sum / count,
                ENVIRON["PERIOD"], ENVIRON["LIMIT"]
        else
            exit 0
        exit 1
    }'
