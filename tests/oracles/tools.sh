# shellcheck shell=bash
# Fetches the oracles that are not on the machine, and Debian 13's sources. Nothing is installed.

# Runs apt-get on Debian 13's packages, with its lists in FOLDER. apt checks the signatures.
trixie() {
  local state=$1 kind
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  if [ ! -f "$state/updated" ]; then
    mkdir -p "$state/lists/partial"
    for kind in deb deb-src; do
      echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main"
    done >"$state/sources.list"
    "${apt[@]}" update
    touch "$state/updated"
  fi
  "${apt[@]}" "${@:2}"
}

# Unpacks the upstream source of Debian 13's PACKAGE into FOLDER, unless that is there. STATE is apt's.
fetch_source_once() (
  state=$1 package=$2 folder=$3
  [ ! -d "$folder" ] || return 0
  rm -rf "$folder.part"
  mkdir -p "$folder.part"
  cd "$folder.part" || return
  trixie "$state" source --download-only "$package" </dev/null >&2
  tar -xf ./*.orig.tar.*z --strip-components=1
  mv "$folder.part" "$folder"
)

# Unpacks Swift's parser into FOLDER, with the newer C library that it needs. It is a 480 MB download.
fetch_swift_once() (
  state=$1 folder=$2
  [ ! -d "$folder" ] || return 0
  mkdir -p "$folder.part"
  cd "$folder.part" || return
  trixie "$state" download swiftlang libswiftlang libc6 libstdc++6 libgcc-s1 libedit2 libncurses6 \
    libtinfo6 libuuid1 libxml2 libzstd1 zlib1g </dev/null >&2
  dpkg-deb --fsys-tarfile swiftlang_*.deb | tar -x --wildcards '*/bin/swift-frontend' '*/lib/swift/host/*'
  for library in lib*.deb zlib*.deb; do dpkg-deb -x "$library" .; done
  rm ./*.deb
  mv "$folder.part" "$folder"
)

# Compiles the C# file SOURCE into FOLDER/oracle.dll, with the .NET SDK whose home is DOTNET.
build_csharp_oracle() {
  local dotnet=$1 source=$2 folder=$3 roslyn library references=()
  roslyn=$(echo "$dotnet"/sdk/*/Roslyn/bincore)
  mkdir -p "$folder"
  cp "$roslyn"/Microsoft.CodeAnalysis{,.CSharp}.dll "$folder"
  cp "$roslyn/csc.runtimeconfig.json" "$folder/oracle.runtimeconfig.json"
  for library in "$dotnet"/shared/Microsoft.NETCore.App/*/System.*.dll "$folder"/Microsoft.*.dll; do
    references+=("-r:$library")
  done
  "$dotnet/dotnet" "$roslyn/csc.dll" -nologo "-out:$folder/oracle.dll" "${references[@]}" "$source" >&2
}
