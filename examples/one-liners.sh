#!/bin/sh
# Answers from jq and gnuplot about the first source of a metric; copy the line
# that you need.
# Usage: one-liners.sh METRIC
set -eu
cd -- "${1:?usage: one-liners.sh METRIC}"

echo "The 95th percentile of the last day:"
jq 'first(.sources[]).p95' summary.json

echo "When it was highest, and how high:"
jq -r '.rows | max_by(.[1]) | "\(.[0] | todate) \(.[1])"' data,cf=max.json

echo "The last three hourly averages:"
jq -r '.rows | map(select(.[1])) | .[-3:][] | @tsv' data,step=1h,time=iso.json

echo "The last day, by gnuplot:"
gnuplot -e 'set terminal dumb; set datafile separator comma; set xdata time;
    set timefmt "%s"; set format x "%H:%M"; set key autotitle columnhead;
    plot "data.csv" using 1:2 with lines'
