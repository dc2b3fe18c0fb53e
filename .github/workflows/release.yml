name: Release

# A tag makes a draft release with the files. A run by hand only builds them.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Linux and macOS, each on x86-64 and ARM.
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: /bin/bash tests/package/build --wheel --out dist
      - name: Install the archive and the wheel in empty home folders
        run: |
          archive=$(echo "$PWD"/dist/*.tar.gz)
          env -i HOME="$(mktemp -d)" PATH=/usr/bin:/bin /bin/bash install.sh --archive "$archive"
          python -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install --no-index dist/*.whl
          env -i HOME="$(mktemp -d)" PATH="$RUNNER_TEMP/wheel/bin:/usr/bin:/bin" \
            sh -c 'ai-governor install --apply && ai-governor doctor'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Check the files, and that the tag names their version
        run: |
          sha256sum --check ./*.sha256
          ls "runecho-${GITHUB_REF_NAME#v}"-*.tar.gz
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See docs/CHANGELOG.md." runecho-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
