#!/usr/bin/env bash
# Runs the process, path and quoting tests with Windows's Node and an MSYS2 bash, under Wine. Needs Debian's wine and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${RALPH_TEST_TOOLS:-$HOME/.cache/ralph-worktrees-tools}
windows=$tools/windows-node26
command -v wine >/dev/null || { echo 'Wine was not found. Install it: apt-get install wine wine64' >&2; exit 1; }
[ -f "$windows/node.exe" ] ||
  CONDA_OVERRIDE_WIN=10 micromamba create -y -q -p "$windows" --platform win-64 -c conda-forge nodejs=26 m2-bash

# tsx would need esbuild's Windows binary, so the tests are bundled here. In dist/, the bundle finds the templates.
bundle=dist/wine.test.js
output=$(mktemp)
trap 'rm -f "$bundle" "$output"' EXIT
printf '%s\n' "import { mochaHooks } from './test/support/hooks'; afterEach(mochaHooks.afterEach);" \
  "import './test/core/process/portable.test';" |
  npx esbuild --bundle --platform=node --main-fields=module,main --define:import.meta.url=__filename --log-level=error --outfile="$bundle"

export WINEPREFIX=$tools/wine WINEDEBUG=-all NODE_SKIP_PLATFORM_CHECK=1
[ -d "$WINEPREFIX" ] || wineboot --init
# Where Git for Windows has its bash.
ln -sfn "$windows/Library/usr" "$WINEPREFIX/drive_c/Program Files/Git"
# Under Wine, Node cannot write to a pipe or a terminal of Linux's.
code=0
wine "$windows/node.exe" node_modules/mocha/bin/mocha.js --no-config --exit --timeout 120000 "$bundle" "$@" </dev/null >"$output" 2>&1 || code=$?
cat "$output"
exit $code
