name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/languages
      - run: python packaging/build
      - run: python -m pip install uv && python packaging/check
      - if: runner.os == 'Linux'
        run: sudo packaging/check-deb
      - name: The .deb gives Ubuntu 24.04 the full level
        if: runner.os == 'Linux'
        run: |
          sudo dpkg --install target/packages/*.deb
          skillhost doctor --json | jq --exit-status '.sandbox.level == "full"'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.machine }}
          path: target/packages

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag skillhost .
      - run: docker run --rm --volume "$PWD/packaging/check:/tmp/check:ro" --entrypoint python3 skillhost /tmp/check skillhost

  draft:
    if: github.ref_type == 'tag'
    needs: [packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      # Every machine has made the npm package that starts the binary.
      - run: mkdir packages && find built -type f -exec cp {} packages \;
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag packages/*
        env:
          GH_TOKEN: ${{ github.token }}
