// Runs one tier of tests, after the build: `node test/run.mjs core|integration|e2e`. Each tier is a directory of test/.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import { require as requireTypeScript } from 'tsx/cjs/api';

const MOCHA = createRequire(import.meta.url).resolve('mocha/bin/mocha.js');
const EDITOR_API_ARGS = ['--require', 'tsx/cjs', 'test/e2e/editor-api/host.ts'];
const EDITOR_UI_GLOB = 'test/e2e/editor/*.test.ts';
/** Started first, so that no worker is left with a long file at the end. */
const SLOWEST_GLOBS = ['{remote,stored-runs,pull-request,prp,crash,actions}/*.test.ts', 'workflows/*.test.ts'];

// In a network namespace with only loopback, no agent or gh under test can reach a real service.
const OFFLINE_PREFIX = ['unshare', '-n', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const canRunOffline = spawnSync(OFFLINE_PREFIX[0], [...OFFLINE_PREFIX.slice(1), 'true']).status === 0;

// Every child process is a fork of its test's process, at a cost that grows with the page table entries to copy. These
// settings keep glibc's allocations in one heap of huge pages, which has few.
const MALLOC_TUNABLES = {
  hugetlb: 1,
  arena_max: 1,
  top_pad: 64 * 2 ** 20,
  mmap_threshold: 32 * 2 ** 20,
  trim_threshold: 512 * 2 ** 20,
};
const tunables = Object.entries(MALLOC_TUNABLES).map(([name, value]) => `glibc.malloc.${name}=${value}`);
const env = { ...process.env, GLIBC_TUNABLES: tunables.join(':') };

const totals = { passing: 0, failing: 0, pending: 0 };
/** Mocha's report of each suite that failed. They are printed last, so that the end of a long log names the failures. */
const failureReports = [];

/** Runs Node with `args` and shows its output, adds Mocha's final counts to `totals`, and returns the exit code. */
async function runSuite(title, args, { offline = canRunOffline, skippedExitCode } = {}) {
  console.log(`\n=== ${title} ===`);
  const [program, ...programArgs] = [...(offline ? OFFLINE_PREFIX : []), process.execPath, ...args];
  const child = spawn(program, programArgs, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    process.stdout.write(text);
    output += text;
  });
  const [code] = await once(child, 'close');
  if (code === skippedExitCode) return code;

  const plainOutput = stripVTControlCharacters(output);
  const summary = [...plainOutput.matchAll(/^ *(\d+) passing.*((?:\s+\d+ \w+ing$)*)/gm)].at(-1);
  const readCount = (label) => Number(new RegExp(`(\\d+) ${label}`).exec(summary?.[0] ?? '')?.[1] ?? 0);
  totals.passing += readCount('passing');
  totals.pending += readCount('pending');
  // A suite that crashed has failed, whatever it had counted by then.
  const failureCount = readCount('failing') || Number(code !== 0 || !summary);
  totals.failing += failureCount;
  if (failureCount) failureReports.push({ title, text: plainOutput.slice(summary?.index ?? -2000) });
  return code;
}

function runTierInParallel(tier) {
  // One more worker than cores, because some files mostly wait for GitHub's rate limits.
  const jobCount = Math.min(availableParallelism() + 1, 8);
  const files = [...SLOWEST_GLOBS, '**/*.test.ts'].flatMap((glob) =>
    fs.globSync(`test/${tier}/${glob}`, { exclude: [EDITOR_UI_GLOB] }).sort(),
  );
  return runSuite(tier, [MOCHA, '--parallel', '--jobs', String(jobCount), ...new Set(files)]);
}

function reportSkipped(description) {
  const rule = '!'.repeat(100);
  console.log(`\n${rule}\nSKIPPED: ${description}`);
  console.log('They need code-server and Chromium. On Debian, .ci/install-tools gets both.');
  console.log(`Elsewhere, install them and put them on PATH, or set CODE_SERVER and CHROMIUM.\n${rule}`);
  if (process.env.CI) totals.failing++;
}

async function runEditorSuites() {
  const { findHost, NO_HOST } = requireTypeScript('./support/vscode.ts', import.meta.url);
  if (findHost()) {
    await runSuite('Editor API, in code-server', EDITOR_API_ARGS);
    await runSuite('Editor UI, in code-server', [MOCHA, EDITOR_UI_GLOB]);
    return;
  }
  // Online, because it may have to download VS Code.
  const options = { offline: false, skippedExitCode: NO_HOST };
  const code = await runSuite('Editor API, in desktop VS Code', EDITOR_API_ARGS, options);
  reportSkipped(code === NO_HOST ? "the editor's API and UI tests." : "the editor's UI tests.");
}

const [tier] = process.argv.slice(2);
if (!['core', 'integration', 'e2e'].includes(tier)) {
  console.error('Usage: node test/run.mjs core|integration|e2e');
  process.exit(2);
}
await runTierInParallel(tier);
if (tier === 'e2e') await runEditorSuites();

// With a single suite, the report has just been printed.
if (tier === 'e2e') for (const { title, text } of failureReports) console.log(`\n=== Failed: ${title} ===\n${text}`);
if (totals.pending) console.log(`\n${totals.pending} skipped; the reasons are above.`);
console.log(`\n${totals.passing} passed, ${totals.failing} failed`);
process.exitCode = totals.failing ? 1 : 0;
