// Runs suite.ts inside an extension host: code-server where there is one, else desktop VS Code.
import path from 'node:path';
import { format } from 'node:util';
import { build } from 'esbuild';
import { downloadAndUnzipVSCode, runTests } from '@vscode/test-electron';
import { createShopFixture } from '../../support/shop';
import { createTempDir, runCleanUps, waitUntil } from '../../support/temp';
import { findHost, launchEditor, NO_HOST, REPOSITORY } from '../../support/vscode';

const outdir = path.join(REPOSITORY, 'out', 'api');
const paths = { extensionDevelopmentPath: REPOSITORY, extensionTestsPath: path.join(outdir, 'entry.js') };
const IGNORED_LOG_PATTERN =
  /^(Resolv\w+ connection|Creat\w+ (a socket|of workbench)|Ignoring fetching|Updating additional|Extension host|\(node:|\(Use |\[)/;

async function runInCodeServer(directory) {
  let exit;
  let sawPassCount = false;
  const editor = await launchEditor({
    folder: directory,
    payload: paths,
    // The two hooks that VS Code's own browser tests use.
    async beforeOpen(page) {
      await page.exposeFunction('codeAutomationLog', (_level, args) => {
        const line = format(...args);
        sawPassCount ||= /^\s*\d+ passing/m.test(line);
        if (!IGNORED_LOG_PATTERN.test(line)) console.log(line);
      });
      await page.exposeFunction('codeAutomationExit', (code) => (exit = { code }));
    },
  });
  try {
    const { code } = await waitUntil(() => exit, 'the suite to end', 600_000);
    // An extension host that crashes reports success.
    await waitUntil(() => sawPassCount, "the suite's count", 5000);
    return code === 0 ? 0 : 1;
  } finally {
    await editor.close();
  }
}

async function runOnDesktop(directory) {
  const headless = process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY;
  const vscodeExecutablePath = headless ? null : await downloadAndUnzipVSCode().catch(() => null);
  if (!vscodeExecutablePath) {
    console.log(headless ? 'Desktop VS Code needs a display; try xvfb-run.' : 'VS Code could not be downloaded.');
    return NO_HOST;
  }
  const launchArgs = [directory, '--disable-extensions', '--user-data-dir', createTempDir()];
  return runTests({ ...paths, vscodeExecutablePath, launchArgs });
}

async function main() {
  const entryPoints = ['entry.ts', 'suite.ts'].map((name) => path.join(__dirname, name));
  const nodeOptions = { platform: 'node', external: ['vscode', 'mocha'] } as const;
  // For tinyglobby, as in esbuild.mjs.
  const define = { 'import.meta.url': '__filename' };
  await build({ ...nodeOptions, define, entryPoints, outdir, bundle: true, logLevel: 'warning' });
  const shop = createShopFixture(createTempDir()).create({
    files: { '.vscode/settings.json': '{ "ralphWorktrees.openNewWindow": false }' },
  });
  try {
    process.exitCode = await (findHost() ? runInCodeServer : runOnDesktop)(shop.root);
  } finally {
    await shop.stopRuns();
    await runCleanUps();
  }
}

void main();
