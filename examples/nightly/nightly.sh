#!/bin/sh
# One night: measure, look for a change point, and free the space of old labs.
# The script works in its own folder. fblab must be on the PATH.
cd "$(dirname "$0")" || exit 2

fblab run nightly.yaml --fail-on slower --allow-undecided
lab=$?
fblab history --fail-on slower --allow-undecided
history=$?
fblab clean --older-than 30d --keep-journals --keep-copies

[ "$lab" -eq 0 ] || exit "$lab"
exit "$history"
