// Windows and projects that are cleaned up after each test.
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { createShopFixture } from '../../support/shop';
import { createTempDir, registerCleanUp } from '../../support/temp';
import { buildVsix, launchEditor, REPOSITORY } from '../../support/vscode';

let currentTest;
beforeEach(function () {
  currentTest = this.currentTest;
});

/** For a failed test, saves the editor's logs and a screenshot of each window in out/failures/. */
async function closeWindows({ context, dir }) {
  const outputPrefix = path.join(REPOSITORY, 'out', 'failures', currentTest.title.replace(/\W+/g, '-').slice(0, 40));
  if (currentTest.isFailed()) fs.cpSync(path.join(dir, 'data', 'logs'), `${outputPrefix}-logs`, { recursive: true });
  for (const [index, page] of context.pages().entries()) {
    if (currentTest.isFailed()) await page.screenshot({ path: `${outputPrefix}-${index}.png` });
    await page.close();
  }
}

export function makeShop({ parent = createTempDir(), name, subdirectory, ...contents } = {}) {
  const shop = createShopFixture(parent, { name, subdirectory }).create(contents);
  registerCleanUp(shop.stopRuns);
  return shop;
}

/** Launches a dedicated server, for a test that needs its own environment or settings. */
export async function launchForTest(options) {
  const editor = await launchEditor({ vsix: buildVsix(), ...options });
  registerCleanUp(editor.close);
  registerCleanUp(() => closeWindows(editor));
  return editor;
}

/**
 * One server per `describe`. Returns a function that opens a window on it, with the Ralph side bar showing. The first
 * window's `options` apply to the server. `readHostLog` returns what the extension hosts have logged so far.
 */
export function useSharedServer() {
  let editor;
  after(() => editor?.close());
  const readHostLog = () =>
    globSync('data/logs/**/remoteexthost.log', { cwd: editor.dir, absolute: true })
      .map((file) => fs.readFileSync(file, 'utf8'))
      .join('');
  return async (directory, options = {}) => {
    const window = editor
      ? await editor.open(directory)
      : (editor = await launchEditor({ vsix: buildVsix(), folder: directory, ...options }));
    registerCleanUp(() => closeWindows(editor));
    await window.showViewContainer('Ralph');
    return { ...window, readHostLog };
  };
}

/** Waits until a row's description starts with `text`. */
export function waitForDescription(row, text) {
  return row.locator('.label-description', { hasText: new RegExp(`^${text}`) }).waitFor();
}
