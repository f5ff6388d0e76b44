# A tag such as v0.2.0 drafts a release with binaries, wheels, the source distribution and the npm
# package.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built and tested in these containers needs no glibc later than 2.28.
          - target: x86_64-unknown-linux-gnu
            os: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - target: aarch64-unknown-linux-gnu
            os: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - { target: aarch64-apple-darwin, os: macos-latest }
          - { target: x86_64-pc-windows-msvc, os: windows-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - name: Set the container up
        if: matrix.container
        run: |
          dnf install --assumeyes libatomic procps-ng
          curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs |
            sh -s -- -y --default-toolchain none
          printf '%s\n' "$HOME/.cargo/bin" /opt/python/cp312-cp312/bin >>"$GITHUB_PATH"
          echo "WHEEL_OPTIONS=--compatibility=manylinux_2_28" >>"$GITHUB_ENV"
      - uses: actions/setup-python@v7
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: cargo test --locked
      - name: Build the command, with its man pages and completions
        run: |
          cargo install --locked --path cli --root staging --no-track
          staging/bin/maycrawl man staging/man/man1
          mkdir -p staging/completions dist
          for shell in bash zsh fish powershell; do
            staging/bin/maycrawl completions "$shell" >"staging/completions/maycrawl.$shell"
          done
          cp README.md LICENSE NOTICE staging/
          tar -czf "dist/maycrawl-$TARGET.tar.gz" -C staging .
      - name: Build and try the wheel
        run: |
          pip install "$(grep '^maturin==' .ci/requirements.txt)"
          maturin build --release --locked -m bindings/python/Cargo.toml -o dist ${WHEEL_OPTIONS:+"$WHEEL_OPTIONS"}
          pip install --no-index --find-links dist maycrawl
          python -c "import maycrawl; assert maycrawl.Robots('').rules('FooBot').allows('/')"
      - if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: maturin sdist -m bindings/python/Cargo.toml -o dist
      - name: Build and test the Node module
        working-directory: bindings/node
        run: npm ci && npm run build && npm test
      - uses: actions/upload-artifact@v7
        with:
          name: node-${{ matrix.target }}
          path: bindings/node/native
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: dist

  # One package holds the module of every platform.
  npm:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          pattern: node-*
          path: bindings/node/native
          merge-multiple: true
      - run: npm ci && npm run build:js
        working-directory: bindings/node
      - run: bindings/node/installed/run "$RUNNER_TEMP/installed"
      - run: npm pack ./bindings/node
      - uses: actions/upload-artifact@v7
        with:
          name: dist-npm
          path: maycrawl-*.tgz

  draft:
    if: github.ref_type == 'tag'
    needs: [build, npm]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
