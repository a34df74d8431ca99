name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          cache: npm
      - run: npm ci --ignore-scripts --include=dev
      - run: npm run package

      - name: Lint, and install the packages
        if: runner.os == 'Linux'
        run: npm run lint && node test/packaging/check-packages.mjs

      - name: The extension in desktop VS Code
        run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} npm run test:editor

      - name: Processes, paths and quoting
        run: npx mocha test/core/process/portable.test.ts

      # Their scripted programs and signals are POSIX.
      - name: The other tests
        if: runner.os != 'Windows'
        run: npm test && npm run test:integration && npm run test:e2e
        env:
          # .ci/install-tools needs Debian, so the tests of real agents and of code-server are skipped with a warning.
          CI: ''
