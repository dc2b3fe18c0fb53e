#!/usr/bin/env bash
# Installs RunEcho and registers its hooks. In a checkout it builds it first; in a release archive it
# needs no Rust. Runs on bash 3.2.
set -euo pipefail
unset CDPATH

binaries=(ai-context ai-document ai-governor ai-ir ai-mcp-server ai-pipeline ai-provenance ai-session ai-session-end ai-task)
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
# What this script has put in that folder, one relative path to a line.
receipt=$data/runecho/installed-files

usage() {
  cat <<'EOF'
Usage: bash install.sh [--host HOST | --no-hooks] [--prefix DIR] [--archive FILE | --from DIR] [--dry-run] [--uninstall]

  --host HOST      claude, codex, opencode, both (claude and opencode) or all
                   (default: claude, and any other that already has RunEcho)
  --no-hooks       Leave the hosts as they are, since the plugin has the hooks
  --prefix DIR     The folder for the binaries (default: ~/.local/bin)
  --archive FILE   Check a release archive against FILE.sha256, then unpack and install it
  --from DIR       Install the binaries in DIR, without completions or man pages
  --dry-run        Say what would be done, and do nothing
  --uninstall      Remove all that was installed, or with --host only that host's hooks;
                   settings and project data stay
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

# Linux has the first of these programs, and macOS the second.
sha256() {
  if command -v sha256sum >/dev/null; then
    LC_ALL=C sha256sum "$@"
  elif command -v shasum >/dev/null; then
    LC_ALL=C shasum -a 256 "$@"
  else
    fail "checksums cannot be verified without sha256sum or shasum"
  fi
}

# Checks the archive against the checksum beside it. The name in that file is not compared,
# since a browser may have renamed the download.
verify_archive() {
  local expected found
  [ -f "$archive" ] || fail "$archive is not a file"
  [ -f "$archive.sha256" ] ||
    fail "$archive.sha256 is missing; nothing was installed" "put the archive's checksum file beside it"
  expected=$(tr A-F a-f <"$archive.sha256")
  found=$(sha256 <"$archive")
  [ "${found:0:64}" = "${expected:0:64}" ] ||
    fail "$archive does not match its checksum; nothing was installed" "get both files again"
}

# Checks the files of an unpacked archive against the list that came in it.
verify_unpacked_files() {
  local name report hint="unpack the archive again, or get it again"
  [ -f "$here/SHA256SUMS" ] || fail "$here/SHA256SUMS is missing; nothing was installed" "$hint"
  for name in "${binaries[@]}"; do
    grep -Eq "^[0-9a-f]{64}  bin/$name\$" "$here/SHA256SUMS" ||
      fail "$here/SHA256SUMS has no checksum of bin/$name; nothing was installed" "$hint"
  done
  if ! report=$(cd "$here" && sha256 -c SHA256SUMS 2>&1); then
    echo "$report" | grep -v ': OK$' >&2 || true
    fail "the files in $here could not be verified; nothing was installed" "$hint"
  fi
}

check_toolchain() {
  local needed found
  needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$here/Cargo.toml")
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
  target=$(absolute "${CARGO_TARGET_DIR:-$here/target}")
  check_toolchain
  $dry_run || echo "Building RunEcho. The first time, this takes a few minutes."
  (cd "$here" && run cargo build --release --locked --bins -p runecho -p runecho-package --target-dir "$target") ||
    fail "the build failed; nothing was installed"
  from=$target/release
  share=$from/share
  run rm -rf "$share"
  run "$from/write-share" "$share"
}

find_files() {
  if [ -n "$from" ]; then
    return
  elif [ -f "$here/Cargo.toml" ]; then
    build
  elif [ -d "$here/bin" ]; then
    verify_unpacked_files
    from=$here/bin
    share=$here/share
  else
    fail "there is nothing to install in $here" "name a release archive with --archive, or run the install.sh of a checkout"
  fi
}

# Binaries for another platform must not replace ones that work.
check_binaries() {
  local name
  for name in "${binaries[@]}"; do
    [ -x "$from/$name" ] || fail "$from/$name is missing; nothing was installed"
  done
  "$from/ai-governor" --version >/dev/null ||
    fail "the binaries in $from do not run here; nothing was installed" \
      "get the archive for $(uname -m) $(uname -s), or build from source"
}

# Copies a file to a path below the data folder, unless the user has one of their own there.
add_data_file() {
  if [ -e "$data/$2" ] || [ -L "$data/$2" ]; then
    echo "warning: $data/$2 is your own and stays as it is" >&2
    return
  fi
  [ -d "$data/${2%/*}" ] || mkdir -p "$data/${2%/*}" || return
  echo "$2" >>"$receipt" && cp "$1" "$data/$2"
}

install_data_files() {
  local file
  # An earlier release may have had pages that this one lacks.
  remove_data_files
  mkdir -p "${receipt%/*}" || return
  # So that uninstalling needs neither the archive nor the checkout.
  add_data_file "$here/install.sh" runecho/install.sh || return
  [ -n "$share" ] || return 0
  (cd "$share" && find . -type f) | while IFS= read -r file; do
    add_data_file "$share/$file" "${file#./}" || exit
  done
}

remove_data_files() {
  local file
  [ -f "$receipt" ] || return 0
  while IFS= read -r file; do
    rm -f "$data/$file"
  done <"$receipt"
  rm -f "$receipt"
  rmdir "${receipt%/*}" 2>/dev/null || true
}

# Returns whether `runecho` in the folder for the binaries is RunEcho's link.
has_link() {
  case $(readlink "$prefix/runecho") in
    ai-governor | "$prefix/ai-governor") ;;
    *) false ;;
  esac
}

install_link() {
  if has_link || { [ ! -e "$prefix/runecho" ] && [ ! -L "$prefix/runecho" ]; }; then
    run ln -sf ai-governor "$prefix/runecho"
  else
    echo "warning: $prefix/runecho is your own and stays as it is" >&2
  fi
}

install_all() {
  local name
  find_files
  $dry_run || check_binaries
  run mkdir -p "$prefix"
  for name in "${binaries[@]}"; do
    # A hook may be running the old binary, and a rename never shows it half a new one.
    run install -m 755 "$from/$name" "$prefix/.$name.new"
    run mv -f "$prefix/.$name.new" "$prefix/$name"
  done
  install_link
  $no_hooks || run "$prefix/ai-governor" install ${host:+--host "$host"} --apply --no-introduction
  if $dry_run; then
    [ -z "$share" ] || echo "would write completions and man pages in $data"
  elif install_data_files; then
    [ -z "$share" ] || echo "Completions and man pages are in $data."
  else
    echo "warning: RunEcho works, but its uninstaller, completions and man pages could not be put in $data" >&2
  fi
  $no_hooks || run "$prefix/ai-governor" doctor ${host:+--host "$host"} ||
    fail "RunEcho is installed, but a check failed" "see the fix above"
  if $dry_run; then
    return
  elif $no_hooks; then
    printf 'The binaries are in %s. The plugin uses them from the next session.\n\n' "$prefix"
  else
    printf '\nRunEcho is ready.\n\n'
  fi
  # It has said what went wrong, and RunEcho is installed all the same.
  "$prefix/ai-governor" introduce || true
}

# Leaves the installing to the archive's own script, which knows that release's files.
install_archive() {
  local script options=(--prefix "$prefix")
  verify_archive
  unpacked=$(mktemp -d "${TMPDIR:-/tmp}/runecho.XXXXXX")
  trap 'rm -rf "$unpacked"' EXIT
  tar -xzf - -C "$unpacked" <"$archive" || fail "$archive cannot be unpacked; nothing was installed"
  for script in "$unpacked"/runecho-*/install.sh; do
    [ -f "$script" ] || fail "$archive is not a release of RunEcho; nothing was installed"
  done
  [ -z "$host" ] || options+=(--host "$host")
  if $no_hooks; then options+=(--no-hooks); fi
  if $dry_run; then options+=(--dry-run); fi
  "$BASH" "$script" "${options[@]}"
}

uninstall_all() {
  local name
  [ -x "$prefix/ai-governor" ] ||
    fail "RunEcho is not installed in $prefix" "name its folder with --prefix"
  if $dry_run; then
    "$prefix/ai-governor" uninstall ${host:+--host "$host"}
  else
    "$prefix/ai-governor" uninstall ${host:+--host "$host"} --apply
  fi
  if [ "${host:-all}" != all ]; then
    echo "The binaries stay, since another host may use them. Without --host, they are removed too."
    return
  fi
  if has_link; then run rm -f "$prefix/runecho"; fi
  for name in "${binaries[@]}"; do
    run rm -f "$prefix/$name"
  done
  if $dry_run; then
    [ ! -f "$receipt" ] || echo "would remove the files listed in $receipt"
  else
    remove_data_files
    echo "RunEcho is uninstalled. Each project's .ai folder is still there."
  fi
}

prefix=$HOME/.local/bin
archive=
from=
share=
host=
dry_run=false
no_hooks=false
action=install_all
while [ $# -gt 0 ]; do
  case $1 in
    --prefix=* | --archive=* | --from=* | --host=*)
      set -- "${1%%=*}" "${1#*=}" "${@:2}"
      continue
      ;;
    --prefix | --from)
      [ -n "${2:-}" ] || fail "$1 needs a folder"
      if [ "$1" = --prefix ]; then prefix=$(absolute "$2"); else from=$(absolute "$2"); fi
      shift
      ;;
    --archive)
      [ -n "${2:-}" ] || fail "--archive needs a file"
      archive=$(absolute "$2")
      shift
      ;;
    --host)
      case ${2:-} in
        claude | codex | opencode | both | all) host=$2 ;;
        *) fail "--host is claude, codex, opencode, both or all" ;;
      esac
      shift
      ;;
    --no-hooks) no_hooks=true ;;
    --dry-run) dry_run=true ;;
    --uninstall) action=uninstall_all ;;
    -h | --help) action=usage ;;
    *) fail "unknown option $1" "see: bash install.sh --help" ;;
  esac
  shift
done
if [ -n "$archive" ] && [ $action = install_all ]; then
  [ -z "$from" ] || fail "--archive and --from cannot go together"
  action=install_archive
fi
$action
