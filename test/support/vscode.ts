// Automates a real VS Code (code-server) in headless Chromium. The server has no password and listens on 127.0.0.1
// only.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import which from 'which';
import { waitUntil, writeFiles } from './temp';
import { findTool } from './tools';
import { createWindowDriver } from './vscode-window';

export const REPOSITORY = path.resolve(__dirname, '..', '..');

/** The exit code of a suite that found no editor to run in. */
export const NO_HOST = 77;

const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'workbench.enableExperiments': false,
  'workbench.startupEditor': 'none',
  'workbench.reduceMotion': 'on',
  // As on the desktop.
  'files.autoSave': 'off',
  // The pointer stays where it last clicked, and a tooltip shown there would cover the next target.
  'workbench.hover.delay': 3_600_000,
  'workbench.hover.reducedDelay': 3_600_000,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'chat.disableAIFeatures': true,
  // Lets `setColorTheme()` switch themes by emulating the system preference.
  'window.autoDetectColorScheme': true,
  'git.openRepositoryInParentFolders': 'never',
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'typescript.tsserver.useSyntaxServer': 'never',
  // Opening the panel starts a terminal, and makes the editor shorter.
  'comments.openView': 'never',
  'typescript.disableAutomaticTypeAcquisition': true,
};

const findOnPath = (...names) => names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);

/** Returns the paths of code-server and the browser, or null if either is missing. */
export function findHost() {
  const server = process.env.CODE_SERVER ?? findTool('code-server') ?? findOnPath('code-server');
  const browser = process.env.CHROMIUM ?? findOnPath('chromium', 'chromium-browser', 'google-chrome');
  return server && browser ? { server, browser } : null;
}

let cachedVsix;

/** Packages dist/, once per process, and returns the path of the .vsix. */
export function buildVsix(): string {
  if (cachedVsix) return cachedVsix;
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-vsix-'));
  process.once('exit', () => fs.rmSync(directory, { recursive: true, force: true }));
  const file = path.join(directory, 'ralph-worktrees.vsix');
  const vsce = path.join(REPOSITORY, 'node_modules', '@vscode', 'vsce', 'vsce');
  execFileSync(process.execPath, [vsce, 'package', '--out', file], { cwd: REPOSITORY, stdio: 'pipe' });
  return (cachedVsix = file);
}

/** Builds an isolated environment: an empty HOME, and the pinned agents ahead of any installed ones on PATH. */
function buildCleanEnvironment(dir, server, extraEnv) {
  const homeDirectory = path.join(dir, 'home');
  writeFiles(dir, {
    'home/.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
    'tmp/.keep': '',
  });
  const pinnedAgent = findTool('claude');
  // A test that brings its own git can hide the other programs in git's directory.
  const hasOwnGit = extraEnv?.PATH && fs.existsSync(path.join(extraEnv.PATH, 'git'));
  // The launcher runs the first `node` on PATH, and its bundled `node` is in the same directory.
  const directories = [server, pinnedAgent, process.execPath, !hasOwnGit && findOnPath('git')]
    .filter(Boolean)
    .map((file) => path.dirname(file));
  const PATH = [...directories, extraEnv?.PATH ?? '/usr/bin:/bin'].join(path.delimiter);
  // Without VSCODE_CLI the editor asks a login shell for its environment, and gets this machine's PATH back.
  return {
    VSCODE_CLI: '1',
    HOME: homeDirectory,
    TMPDIR: path.join(dir, 'tmp'),
    LANG: 'C.UTF-8',
    EXTENSIONS_GALLERY: '{}',
    ...extraEnv,
    PATH,
  };
}

function buildWindowUrl(host, workspacePath, payload?) {
  const query = new URLSearchParams();
  if (!workspacePath) query.set('ew', 'true');
  else query.set(workspacePath.endsWith('.code-workspace') ? 'workspace' : 'folder', path.resolve(workspacePath));
  const toRemoteEntry = ([key, file]) => [key, `vscode-remote://${host}${pathToFileURL(file).pathname}`];
  if (payload) query.set('payload', JSON.stringify(Object.entries(payload).map(toRemoteEntry)));
  return `http://${host}/?${query.toString().replaceAll('+', '%20')}`;
}

interface LaunchOptions {
  vsix?: string;
  /** A folder or a `.code-workspace` file; null for an empty window. */
  folder: string | null;
  settings?: object;
  keybindings?: object[];
  /** Added to the extension host's clean environment. */
  env?: Record<string, string>;
  /** Keeps Workspace Trust on. */
  trustPrompt?: boolean;
  payload?: Record<string, string>;
  beforeOpen?: (page) => Promise<void>;
}

/** Starts a server and opens its first window. The caller must `close()` it. */
export async function launchEditor(options: LaunchOptions) {
  const { vsix, folder: workspacePath, settings, keybindings = [], env, trustPrompt, payload, beforeOpen } = options;
  const host = findHost();
  if (!host) throw new Error('code-server or Chromium is missing: run .ci/install-tools');
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'vsc-')));
  let server, browser;
  let log = '';

  const isServerRunning = () => server?.exitCode === null && !server.signalCode;
  // Signals the whole process group, because the launcher is a shell script.
  const stopServer = () => isServerRunning() && process.kill(-server.pid, 'SIGTERM');
  const exit = () => process.exit(1);
  process.once('exit', stopServer).once('SIGTERM', exit).once('SIGINT', exit);

  async function close() {
    await browser?.close();
    const serverClosed = isServerRunning() && new Promise((resolve) => server.once('close', resolve));
    if (stopServer()) await Promise.race([serverClosed, sleep(5000, null, { ref: false })]);
    process.off('exit', stopServer).off('SIGTERM', exit).off('SIGINT', exit);
    fs.rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  }

  try {
    writeFiles(dir, {
      'data/User/settings.json': JSON.stringify({ ...SETTINGS, ...settings }),
      'data/User/keybindings.json': JSON.stringify(keybindings),
    });
    const pathsByFlag = { '--config': 'config.yaml', '--user-data-dir': 'data', '--extensions-dir': 'extensions' };
    const baseArgs = Object.entries(pathsByFlag).flatMap(([flag, name]) => [flag, path.join(dir, name)]);
    const environment = buildCleanEnvironment(dir, host.server, env);
    if (vsix) {
      // Copied, because the launcher splits arguments at spaces.
      const copy = path.join(dir, 'extension.vsix');
      fs.copyFileSync(vsix, copy);
      execFileSync(host.server, [...baseArgs, '--install-extension', copy], { env: environment, stdio: 'pipe' });
    }
    const flags = ['--auth', 'none', '--disable-telemetry', '--disable-update-check', '--disable-proxy'];
    if (!trustPrompt) flags.push('--disable-workspace-trust');
    server = spawn(host.server, [...baseArgs, '--bind-addr', '127.0.0.1:0', ...flags], {
      // An in-process runner moves process.cwd() to a test's project. An extension host hangs if its cwd is deleted.
      cwd: dir,
      env: environment,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (log += text));
    const address = await waitUntil(() => {
      if (!isServerRunning()) throw new Error(`code-server exited:\n${log}`);
      return /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(log)?.[1];
    }, 'code-server');

    browser = await chromium.launch({ executablePath: host.browser, args: ['--disable-gpu', '--disable-quic'] });
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      colorScheme: 'dark',
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    context.setDefaultTimeout(120_000);

    /** Opens another window on the same server, which is much quicker than another launch. */
    async function openWindow(target, extras: Pick<LaunchOptions, 'payload' | 'beforeOpen'> = {}) {
      const window = createWindowDriver(await context.newPage());
      await extras.beforeOpen?.(window.page);
      await window.page.goto(buildWindowUrl(address, target, extras.payload));
      await window.waitUntilReady();
      return window;
    }
    return {
      ...(await openWindow(workspacePath, { payload, beforeOpen })),
      context,
      dir,
      open: openWindow,
      serverLog: () => log,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
