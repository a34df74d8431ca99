// The real page and the real host side in plain Chromium. Only the editor between them and the runner are faked.
import assert from 'node:assert/strict';
import path from 'node:path';
import { chromium } from 'playwright-core';
import which from 'which';
import { Client } from '../../../src/client/client';
import { buildPageHtml } from '../../../src/editor/panels/page';
import { PanelSession } from '../../../src/editor/panels/session';
import { readPlans } from '../../../src/plans/project';
import { acquireLock } from '../../../src/runs/journal/lock';
import { createScenarios } from '../../support/panel-scenarios';
import { createReviewStore } from '../../support/review-store';
import { createTempDir, registerCleanUp } from '../../support/temp';
import { REPOSITORY } from '../../support/vscode';

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome'];
const ORIGIN = 'https://panel.invalid';

/**
 * The minimal colours of the dark, light and high contrast themes. The real themes are audited in the editor's tests.
 */
const THEMES = ['dark', 'light', 'high-contrast'];
const COLOURS = {
  'editor-background': ['#1f1f1f', '#fff', '#000'],
  foreground: ['#ccc', '#3b3b3b', '#fff'],
  'textLink-foreground': ['#4daafc', '#005fb8', '#21a6ff'],
  focusBorder: ['#0078d4', '#005fb8', '#f38518'],
  contrastBorder: ['', '', '#6fc3df'],
  'button-background': ['#0078d4', '#005fb8', '#000'],
  'button-foreground': ['#fff', '#fff', '#fff'],
  'button-hoverBackground': ['#026ec1', '#0258a8', '#000'],
  'charts-green': ['#89d185', '#388a34', '#89d185'],
  'charts-blue': ['#59a4f9', '#0063d3', '#59a4f9'],
  'charts-red': ['#f14c4c', '#e51400', '#f48771'],
  'charts-purple': ['#b180d7', '#652d90', '#b180d7'],
  'editorWarning-foreground': ['#cca700', '#bf8803', '#ffd370'],
  errorForeground: ['#f85149', '#f85149', '#f48771'],
};
const EDITOR = `
  window.acquireVsCodeApi = () => ({
    postMessage: (message) => window.toHost(message),
    getState: () => JSON.parse(sessionStorage.state ?? 'null') ?? undefined,
    setState: (state) => (sessionStorage.state = JSON.stringify(state)),
  });
  addEventListener('securitypolicyviolation', (event) => console.error('Content security policy violation: ' + event.blockedURI));
  window.setTheme = (index) => {
    for (const [name, colours] of Object.entries(${JSON.stringify(COLOURS)}))
      document.documentElement.style.setProperty('--vscode-' + name, colours[index]);
  };
  addEventListener('DOMContentLoaded', () => setTheme(0));`;

/** Creates a project from `createFixture`, and records the calls to the editor and to the runner in `recordedCalls`. */
export async function createPanelHarness(createFixture = createScenarios) {
  const scenarios = createFixture(createTempDir());
  const client = await Client.open(scenarios.root, 'no runner');
  const reviewStore = createReviewStore();
  const harness = {
    reviewStore,
    ...scenarios,
    recordedCalls: [],
    unsaved: [],
    /** Without a runner's lock, a running run is shown as interrupted. */
    takeRunnerLock: () => acquireLock(scenarios.state),
    /** Handles requests instead of the runner. */
    onRequest: () => undefined,
    project: {
      root: scenarios.root,
      plans: readPlans(scenarios.root),
      client,
      manuallyChangedRunIds: [],
      unpulledRunIds: [],
      get runs() {
        return client.list();
      },
    },
    session: (target, post) =>
      new PanelSession(
        { root: scenarios.root, ...target },
        {
          getProject: () => harness.project,
          post,
          setTitle: (title) => (harness.title = title),
          workbench,
          reviewStore,
        },
      ),
  };
  const recordCall = async (...callArguments) =>
    void harness.recordedCalls.push(JSON.parse(JSON.stringify(callArguments)));
  const workbench = {
    execute: (command, argument) => recordCall(command, { ...argument, root: undefined }),
    openFile: (file, line) => recordCall('file', path.relative(scenarios.root, file).replaceAll('\\', '/'), line),
    openLink: (url) => recordCall('link', url),
    listUnsavedFiles: () => harness.unsaved,
  };
  client.send = async (request) => (await recordCall('request', request), harness.onRequest(request));
  return harness;
}

/**
 * Call inside a `describe`. Returns a function that opens a panel, which fails its test on any page error or any
 * request to another origin.
 */
export function usePanels() {
  let browser;
  before(async function () {
    const executablePath =
      process.env.CHROMIUM ?? BROWSERS.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
    if (executablePath) return void (browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] }));
    if (process.env.CI) throw new Error('Chromium is missing: run .ci/install-tools');
    console.warn('      SKIPPED: the panels need Chromium. Put it on PATH, or set CHROMIUM.');
    this.skip();
  });
  after(() => browser?.close());

  return async function openPanel(harness, target, width = 1000) {
    const page = await browser.newPage({ viewport: { width, height: 700 } });
    const errors = [];
    const post = (message) => page.evaluate((data) => window.postMessage(data, '*'), message).catch(() => undefined);
    const session = harness.session(target, post);
    const refreshTimer = setInterval(() => session.refresh(), 100);
    registerCleanUp(async () => {
      clearInterval(refreshTimer);
      session.close();
      await page.close();
      assert.deepEqual(errors, []);
    });
    page.setDefaultTimeout(30_000);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    await page.route('**', (route) => {
      const url = new URL(route.request().url());
      if (url.origin !== ORIGIN) return (errors.push(url.href), route.abort());
      if (url.pathname !== '/') return route.fulfill({ path: path.join(REPOSITORY, url.pathname) });
      return route.fulfill({ contentType: 'text/html', body: buildPageHtml(ORIGIN, (file) => `${ORIGIN}/${file}`) });
    });
    await page.exposeFunction('toHost', (message) => void session.receive(message));
    await page.addInitScript(EDITOR);
    await page.goto(ORIGIN);
    await page.locator('h1').waitFor();
    const setColorTheme = (name) => page.evaluate((index) => window.setTheme(index), THEMES.indexOf(name));
    return Object.assign(page, {
      session,
      post,
      setColorTheme,
      button: (name) => page.getByRole('button', { name, exact: true }),
    });
  };
}
