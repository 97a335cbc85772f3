#!/usr/bin/env bash
# Lints the MSVC target, builds fblab.exe, and tests it under Wine. Needs Debian and root for the first set-up.
# Arguments go to the Wine tests.
set -euo pipefail
cd "$(dirname "$0")/../.."
toolchain=${FBLAB_WINDOWS_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/fblab-windows}
gnu=x86_64-pc-windows-gnu
# Twice, in case a download fails.
.ci/windows/setup.sh "$toolchain" || .ci/windows/setup.sh "$toolchain"
# shellcheck source=/dev/null
. "$toolchain/env.sh"

cargo clippy --locked --all-targets --target x86_64-pc-windows-msvc -- -D warnings
cargo build --locked --target $gnu --features wine --bin fblab --example stand-in

# One server for all tests. Otherwise Wine starts its services anew for each, and they hold the test's pipes.
wineserver --persistent </dev/null >/dev/null 2>&1 || true
trap 'wineserver --kill || true' EXIT
wine cmd /c exit </dev/null >/dev/null 2>&1

cargo test --locked --target $gnu --features wine --bin fblab
FBLAB_WINDOWS_BUILD=$(realpath "${CARGO_TARGET_DIR:-target}/$gnu/debug") cargo test --locked --features wine --test wine -- "$@"
