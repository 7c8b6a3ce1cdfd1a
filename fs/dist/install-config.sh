#!/bin/sh
# Usage: install-config.sh SOURCE TARGET
# Installs the configuration file, but never over one that is there.
set -eu
target=${DESTDIR:-}$2
[ -e "$target" ] || install -D -m 644 "$1" "$target"
