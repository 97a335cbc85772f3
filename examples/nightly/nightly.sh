#!/bin/sh
# One night: measure, look for a change point, and thin out old labs. It works in its own folder, with fblab on the PATH.
cd "$(dirname "$0")" || exit 2

fblab run nightly.yaml --fail-on slower --allow-undecided
lab=$?
fblab history --fail-on slower --allow-undecided
history=$?
fblab clean --older-than 30d --keep-journals --keep-copies

[ "$lab" -eq 0 ] || exit "$lab"
exit "$history"
