name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow user namespaces, which the full sandbox needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: ./.github/actions/languages
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
        env:
          # Ubuntu's own Chromium is a snap.
          CHROMIUM: /usr/bin/google-chrome

  seatbelt:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/languages
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --package skillhost-sandbox --no-fail-fast
      - name: Run a skill with all the real guards
        run: cargo build --locked --package skillhost-cli && python packaging/check "$PWD/target/debug/skillhost"
