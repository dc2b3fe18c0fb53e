# shellcheck shell=bash
# Fetches real packages for the measuring tools.

# Unpacks a package into the current folder. None of its code is run, but for an sdist's build backend.
fetch() {
  case $1 in
    pypi) python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: --target . "$2" ;;
    sdist)
      python3 -m pip download --quiet --no-deps --no-binary "${2%%=*}" "$2"
      tar -xzf ./*.tar.gz
      ;;
    npm)
      npm pack --loglevel error --ignore-scripts "$2" >/dev/null
      tar -xzf ./*.tgz
      ;;
    crates)
      cargo info --quiet --registry crates-io "$2" >/dev/null
      tar -xzf "$(find "${CARGO_HOME:-$HOME/.cargo}/registry/cache" -name "${2/@/-}.crate" -print -quit)"
      ;;
    debian)
      apt-get download -qq "$2"
      dpkg-deb -x ./*.deb .
      find . -type f -name src.zip -exec python3 -m zipfile -e {} . \;
      find . -type f -name '*.md.gz' -exec gunzip {} +
      ;;
  esac
}

# Unpacks REGISTRY's PACKAGE into FOLDER, unless that is there.
fetch_once() {
  [ ! -d "$3" ] || return 0
  rm -rf "$3.part"
  mkdir -p "$3.part"
  (cd "$3.part" && fetch "$1" "$2") </dev/null >&2
  mv "$3.part" "$3"
}
