# Checked with actionlint, but untried: it has never run on GitHub, and nothing has been built on macOS.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x86_64, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: linux-aarch64, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: windows-x86_64, target: x86_64-pc-windows-gnu, runner: ubuntu-24.04 }
          - { platform: macos-aarch64, target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TRIPLE"
          rustup default 1.95
      - name: Install micromamba, which fetches a Python for Wine
        if: matrix.platform == 'windows-x86_64'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build, install and try
        run: cargo xtask dist "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist

  publish:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat ./*/SHA256SUMS > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes 'See CHANGELOG.md.' SHA256SUMS ./*/testsieve-*
