#!/usr/bin/env bash
# Lints the MSVC target, builds fblab.exe, and tests it under Wine. Needs Debian and root for the first set-up.
#
#   test.sh               the unit tests, tests/wine, and the part of tests/lab that fits CI's time
#   test.sh --all         the same with all of tests/lab
#   test.sh --quick       no lint; the unit tests and a few others
#   test.sh --rest        what the first form has and --quick leaves out
#   test.sh --lab NAME... only the tests of tests/lab whose names hold one of these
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
cargo test --locked --all-features --test wine --no-run
fetch() { FBLAB_FETCH=wheel "$target/debug/fblab" kits fetch --kits "$FBLAB_WINE_WHEELS/$1" --platform "$@"; }
fetch windows-x64 3.0.14 4.0.7 5.0.4
fetch linux-x64 3.0.14
cargo build --locked --target $gnu --features wine --bin fblab --example stand-in

# One server for all tests. Otherwise Wine starts its services anew for each, and they hold the test's pipes.
wineserver --persistent </dev/null >/dev/null 2>&1 || true
trap 'wineserver --kill || true' EXIT
wine cmd /c exit </dev/null >/dev/null 2>&1

quick_wine_tests=(a_full_lab a_zeroed_page paths_with_spaces)
quick_lab_tests=(check::guards commands::compare_judges nights::own twins::the_types)
further_lab_tests=(
  commands:: kits:: faults::a_crash faults::a_kill auto_rounds::a_budget scripts::a_script_means
  statements:: check::upgrade::each check::upgrade::no_fault traces::
)

lab() { cargo test --locked --target $gnu --features wine --test lab -- "$@"; }

quick() {
  cargo test --locked --target $gnu --features wine --lib
  cargo test --locked --all-features --test wine -- "${quick_wine_tests[@]}"
  lab "${quick_lab_tests[@]}"
}

# Its arguments choose among the other tests of tests/lab. With none, it runs them all.
rest() {
  cargo clippy --locked --all-targets --target x86_64-pc-windows-msvc -- -D warnings
  cargo test --locked --all-features --test wine -- "${quick_wine_tests[@]/#/--skip=}"
  lab "${quick_lab_tests[@]/#/--skip=}" "$@"
}

case ${1:-} in
  --lab) lab "${@:2}" ;;
  --quick) quick ;;
  --rest) rest "${further_lab_tests[@]}" ;;
  --all)
    quick
    rest
    ;;
  *)
    quick
    rest "${further_lab_tests[@]}"
    ;;
esac
