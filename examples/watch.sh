#!/bin/sh
# Runs a command whenever a row appears in a view, and again when it goes.
# Usage: watch.sh VIEW COMMAND [ARGUMENT...]
#
#   EVERY=30s watch.sh /var/lib/metrics/alerts/cpu logger -t rrdfs
#
# The command gets two more arguments:
#   firing ROW      a row has appeared; ROW is its line of CSV
#   resolved ROW    it has gone
#   failing CAUSE   the view could not be run; told once, until something changes
#
# It ends, with status 1, only if the view is removed or unmounted.
set -eu
if [ $# -lt 2 ] || [ ! -f "$1/view.sql" ]; then
    echo "usage: watch.sh VIEW COMMAND [ARGUMENT...]; VIEW has a view.sql" >&2
    exit 2
fi
view=$1
shift

previous=
while IFS= read -r line; do
    case $line in
    "$previous") continue ;;
    '+ '*) state=firing ;;
    '- '*) state=resolved ;;
    *) state=failing ;;
    esac
    previous=$line
    "$@" "$state" "${line#? }" </dev/null ||
        echo "watch.sh: $1 failed for: $line" >&2
done <"$view/follow,every=${EVERY:-30s}"

echo "watch.sh: $view is gone" >&2
exit 1
