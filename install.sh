#!/usr/bin/env bash
# Builds RunEcho, installs its binaries and registers its hooks. Runs on bash 3.2.
set -euo pipefail

binaries=(ai-context ai-document ai-governor ai-ir ai-mcp-server ai-pipeline ai-provenance ai-session ai-session-end ai-task)
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

usage() {
  cat <<'EOF'
Usage: bash install.sh [--host HOST] [--prefix DIR] [--from DIR] [--dry-run] [--uninstall]

  --host HOST    claude (the default), opencode or both
  --prefix DIR   The folder for the binaries (default: ~/.local/bin)
  --from DIR     Install the binaries in DIR instead of building them
  --dry-run      Say what would be done, and do nothing
  --uninstall    Remove the hooks and the binaries, or with --host only that host's hooks;
                 project data stays
EOF
}

fail() {
  echo "error: $1" >&2
  [ $# -lt 2 ] || echo "hint: $2" >&2
  exit 1
}

# Runs a command, or with --dry-run only shows it.
run() {
  if $dry_run; then
    printf 'would run:%s\n' "$(printf ' %q' "$@")"
  else
    "$@"
  fi
}

absolute() {
  case $1 in
    /*) echo "$1" ;;
    \~ | \~/*) echo "$HOME${1#\~}" ;;
    *) echo "$PWD/$1" ;;
  esac
}

check_toolchain() {
  local needed found
  needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$checkout/Cargo.toml")
  # rustup's folder joins PATH only in shells that start after it was installed.
  command -v cargo >/dev/null || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  found=$(cargo --version 2>/dev/null) ||
    fail "Rust is not installed (cargo does not run)" "get Rust $needed or newer from https://rustup.rs"
  found=${found#cargo }
  found=${found#*.}
  [ "${found%%.*}" -ge "${needed#*.}" ] ||
    fail "$(cargo --version) is too old; RunEcho needs Rust $needed" "run: rustup update stable"
  local compiler=${CC:-cc}
  command -v "${compiler%% *}" >/dev/null ||
    fail "there is no C compiler ($compiler)" \
      "Debian or Ubuntu: sudo apt install build-essential; Fedora: sudo dnf install gcc; macOS: xcode-select --install"
}

build() {
  local target
  target=$(absolute "${CARGO_TARGET_DIR:-$checkout/target}")
  check_toolchain
  $dry_run || echo "Building RunEcho. The first time, this takes a few minutes."
  (cd "$checkout" && run cargo build --release --locked --bins --target-dir "$target") ||
    fail "the build failed; nothing was installed"
  from=$target/release
}

install_all() {
  local name
  [ -n "$from" ] || build
  if ! $dry_run; then
    for name in "${binaries[@]}"; do
      [ -x "$from/$name" ] || fail "$from/$name is missing; nothing was installed"
    done
  fi
  run mkdir -p "$prefix"
  for name in "${binaries[@]}"; do
    # A hook may be running the old binary, and a rename never shows it half a new one.
    run install -m 755 "$from/$name" "$prefix/.$name.new"
    run mv -f "$prefix/.$name.new" "$prefix/$name"
  done
  run "$prefix/ai-governor" install --host "${host:-claude}" --apply
  run "$prefix/ai-governor" doctor --host "${host:-claude}" ||
    fail "RunEcho is installed, but a check failed" "see the fix above"
  $dry_run || echo "RunEcho is ready. Open your agent in a project; there is nothing else to run."
}

uninstall_all() {
  local name
  [ -x "$prefix/ai-governor" ] ||
    fail "RunEcho is not installed in $prefix" "name its folder with --prefix"
  if $dry_run; then
    "$prefix/ai-governor" uninstall --host "${host:-both}"
  else
    "$prefix/ai-governor" uninstall --host "${host:-both}" --apply
  fi
  if [ "${host:-both}" != both ]; then
    echo "The binaries stay, since the other host may use them. Without --host, they are removed too."
    return
  fi
  for name in "${binaries[@]}"; do
    run rm -f "$prefix/$name"
  done
  $dry_run || echo "RunEcho is uninstalled. Each project's .ai folder is still there."
}

prefix=$HOME/.local/bin
from=
host=
dry_run=false
action=install_all
while [ $# -gt 0 ]; do
  case $1 in
    --prefix=* | --from=* | --host=*)
      set -- "${1%%=*}" "${1#*=}" "${@:2}"
      continue
      ;;
    --prefix | --from)
      [ -n "${2:-}" ] || fail "$1 needs a folder"
      if [ "$1" = --prefix ]; then prefix=$(absolute "$2"); else from=$(absolute "$2"); fi
      shift
      ;;
    --host)
      case ${2:-} in
        claude | opencode | both) host=$2 ;;
        *) fail "--host is claude, opencode or both" ;;
      esac
      shift
      ;;
    --dry-run) dry_run=true ;;
    --uninstall) action=uninstall_all ;;
    -h | --help) action=usage ;;
    *) fail "unknown option $1" "see: bash install.sh --help" ;;
  esac
  shift
done
$action
