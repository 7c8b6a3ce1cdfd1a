#!/bin/sh
# Lists the metrics that have had no sample for MINUTES (10), longest first, and
# exits with 1 if there are any. The mtime of `last` is its sample's time.
# It misses metrics in a directory of RRD files; index,quiet=yes.csv has those too.
# Usage: stale.sh DIRECTORY [MINUTES]
set -eu
cd -- "${1:?usage: stale.sh DIRECTORY [MINUTES]}"

stale=$(find . -path ./.rrdfs -prune -o -type f -name last -mmin "+${2:-10}" \
    -printf '%TF %TR  %h\n')
[ -n "$stale" ] || exit 0
printf '%s\n' "$stale" | sed 's|  \./|  |' | sort
exit 1
