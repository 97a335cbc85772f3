#!/usr/bin/env bash
# Installs the committed tree outside the checkout, from `cargo package`'s output and with --git. Each then runs
# the README's commands for the example in an empty folder, as `nobody`. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target/installed}
outside=$(mktemp -d /var/tmp/fblab-installed.XXXXXX)
trap 'rm -rf "$outside"' EXIT
chmod 755 "$outside"

cargo package --locked --no-verify --allow-dirty
tar -xzf "$CARGO_TARGET_DIR"/package/fblab-*.crate -C "$outside"
cd "$outside"
cargo install --locked --root packaged --path fblab-*/
# Or Cargo would take the first build for the second.
cargo clean --release --package fblab --manifest-path "$repository/Cargo.toml"
cargo install --locked --root cloned --git "file://$repository"

# As root, because pip's settings are root's. The libraries that the kits lack are left to the user.
FBLAB_FETCH=wheel packaged/bin/fblab kits fetch 3.0.14 5.0.4 --kits wheels
example=$(sed -n '/^fblab init --example/,/^```/{/^fblab/p}' "$repository/README.md")
for way in packaged cloned; do
  mkdir -p "$way/empty/kits"
  cp wheels/*.whl "$way/empty/kits"
  chown -R nobody "$way/empty"
  # The first rehearsal exits with 1. The shell gives the code of the last one, which must find nothing.
  (cd "$way/empty" && setpriv --reuid nobody --regid nogroup --clear-groups \
    env PATH="$outside/$way/bin:/usr/bin:/bin" HOME="$PWD" FBLAB_FETCH=wheel \
    sh -c "$example")
  grep -q 'Do not upgrade yet' "$way"/empty/rehearsals/*/signoff.md
done
