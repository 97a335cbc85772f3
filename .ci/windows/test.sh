#!/usr/bin/env bash
# Builds fblab.exe, and tests it under Wine. Needs Debian and root for the first set-up.
#
#   test.sh               the unit tests, and the part of tests/wine and tests/lab that CI runs
#   test.sh --all         the MSVC lint, the unit tests, and all of tests/wine and tests/lab
#   test.sh --lab NAME... only the tests of tests/lab whose names contain one of these
set -euo pipefail
cd "$(dirname "$0")/../.."
toolchain=${FBLAB_WINDOWS_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/fblab-windows}
gnu=x86_64-pc-windows-gnu
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# Twice, in case a download fails.
.ci/windows/setup.sh "$toolchain" || .ci/windows/setup.sh "$toolchain"
# shellcheck source=/dev/null
. "$toolchain/env.sh"

# Wine has no pip.
export FBLAB_WINE_WHEELS=$target/tmp/wine-wheels FBLAB_WINDOWS_BUILD=$target/$gnu/debug
wine_tests() { cargo test --locked --features "${FBLAB_TEST_FEATURES:-wine}" --test wine "$@"; }
wine_tests --no-run
fetch() { FBLAB_FETCH=wheel "$target/debug/fblab" kits fetch --kits "$FBLAB_WINE_WHEELS/$1" --platform "$@"; }
fetch windows-x64 3.0.14 4.0.7 5.0.4
fetch linux-x64 3.0.14
features=wine
[ $# = 0 ] || features+=,long-tests
cargo build --locked --target $gnu --features $features --bin fblab --example stand-in

# One server for all tests. Otherwise Wine starts its services anew for each, and they hold the test's pipes.
wineserver --persistent </dev/null >/dev/null 2>&1 || true
trap 'wineserver --kill || true' EXIT
wine cmd /c exit </dev/null >/dev/null 2>&1

windows_tests() { cargo test --locked --target $gnu --features $features "$@"; }

case ${1:-} in
  --lab) windows_tests --test lab -- "${@:2}" ;;
  --all)
    cargo clippy --locked --all-targets --target x86_64-pc-windows-msvc -- -D warnings
    windows_tests --lib --test lab
    wine_tests
    ;;
  '')
    windows_tests --lib
    wine_tests -- a_full_lab a_zeroed_page paths_with_spaces
    windows_tests --test lab -- check::code::each_ check::guards commands::compare_judges nights::own \
      fix::proving::the_written resets::a_reset resets::a_kept traces::the_trace_of twins::the_types
    ;;
  *) echo "usage: $0 [--all | --lab NAME...]" >&2 && exit 2 ;;
esac
