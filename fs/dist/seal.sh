#!/bin/sh
# Usage: seal [--undo] DIRECTORY
# Makes a mount point refuse writes while nothing is mounted on it. Otherwise a
# script's `mkdir -p` and `echo` would succeed there, and its samples be lost.
set -eu

# Runs a command on the bare directory, whatever is mounted on it.
beneath() {
    # shellcheck disable=SC2016
    unshare --mount sh -c 'while umount -lc "$0"; do :; done; "$@" "$0"' \
        "$directory" "$@" 2>/dev/null
}

# Never touches the mount, which may be dead.
types_mounted() {
    findmnt --noheadings --output FSTYPE --nocanonicalize \
        --mountpoint "$directory" || true
}

if [ "$1" = --undo ]; then
    directory=$2
    case $(types_mounted) in
    '' | *rrdfs*) ;;
    *) [ -w "$directory" ] || umount "$directory" ;;
    esac
    beneath chattr -i || true
    exit
fi

directory=$1
[ -n "$(types_mounted)" ] || mkdir -p "$directory"

# The flag lasts over a reboot. But not every filesystem has it, and it does not
# reach into subdirectories that are there already.
if beneath chattr +i && [ -z "$(beneath ls -A)" ]; then
    exit
fi
[ -n "$(types_mounted)" ] || mount -o bind,ro "$directory" "$directory"
