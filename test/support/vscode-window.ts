// A page object for one VS Code window.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from './temp';

const THEMES = {
  dark: { media: { colorScheme: 'dark', forcedColors: 'none' }, className: 'vs-dark' },
  light: { media: { colorScheme: 'light', forcedColors: 'none' }, className: 'vs' },
  'high-contrast': { media: { colorScheme: 'dark', forcedColors: 'active' }, className: 'hc-black' },
};

const ATTEMPT_OPTIONS = { timeout: 3000 };

const buildExactPattern = (text) =>
  text instanceof RegExp ? text : new RegExp(`^\\s*${text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}\\s*$`);

const didSucceed = (promise) =>
  promise.then(
    () => true,
    () => false,
  );

export function createWindowDriver(page) {
  const locateLabel = (text) => page.locator('.label-name', { hasText: buildExactPattern(text) });
  const locateView = (title) =>
    page.locator('.part.sidebar .pane', { has: page.locator(`h3.title:text-is("${title}")`) });
  const locateScope = (title) => (title ? locateView(title) : page.locator('.part.sidebar'));
  const statusItems = page.locator('.part.statusbar .statusbar-item');
  const locateToast = (text) => page.locator('.notification-toast', { hasText: text }).first();

  /**
   * A rerendered list reuses its elements for other rows, so Playwright's click can follow an element to the wrong row.
   */
  async function movePointerTo(target, timeout?) {
    const isUnderPointer = async () => {
      await target.hover({ timeout });
      return target.and(page.locator(':hover')).count();
    };
    await waitUntil(isUnderPointer, `the pointer to rest on ${target}`);
  }

  async function clickRow(target, { button, timeout } = {}) {
    await movePointerTo(target, timeout);
    // Sent together, so that no redraw comes between them.
    await Promise.all([page.mouse.down({ button }), page.mouse.up({ button })]);
  }

  /**
   * Whether `target` appeared and received the click. VS Code can close a menu or the palette at any point during a
   * click.
   */
  async function didReceiveClick(target, click) {
    const watchMouseUp = (element) => {
      const mouseState = { released: false };
      element.addEventListener('mouseup', () => (mouseState.released = true), true);
      return mouseState;
    };
    const mouseState = await target.evaluateHandle(watchMouseUp, null, ATTEMPT_OPTIONS).catch(() => null);
    if (!mouseState) return false;
    await didSucceed(click());
    // The evaluation fails only if the chosen item has reloaded the page.
    return mouseState.evaluate(({ released }) => released).catch(() => true);
  }

  /** Presses Escape after a failed attempt, so that each attempt starts with nothing open. */
  const retryUntilChosen = (choose, description) =>
    waitUntil(async () => (await choose()) || void (await page.keyboard.press('Escape')), description);

  function chooseFromMenu(openMenu, title, whileOpen?) {
    const item = page.locator('.monaco-menu .action-label', { hasText: buildExactPattern(title) });
    // A window that is still starting does not have the items that require workspace trust.
    return retryUntilChosen(async () => {
      await openMenu();
      if (!(await didSucceed(item.waitFor(ATTEMPT_OPTIONS)))) return false;
      // A menu ignores a click right after it opens.
      await Promise.all([sleep(400), whileOpen?.()]);
      return didReceiveClick(item, () => item.click(ATTEMPT_OPTIONS));
    }, `the menu item "${title}"`);
  }

  const window = {
    page,
    locateView,
    /** For anything in a tree, a quick pick or another list. */
    clickRow,
    waitUntilReady: () => statusItems.first().waitFor({ timeout: 120_000 }),

    /** Runs a command by its full palette title, "Category: Title". */
    async runPaletteCommand(title) {
      const row = page.locator('.quick-input-list .monaco-list-row', { has: locateLabel(title) }).first();
      await retryUntilChosen(async () => {
        // A webview that is loading can swallow F1, or take the focus and so close the palette.
        await page.locator('.command-center-center').click();
        const didType = await didSucceed(page.locator('.quick-input-box input').fill(`>${title}`, ATTEMPT_OPTIONS));
        return didType && didReceiveClick(page.locator('.quick-input-list'), () => clickRow(row, ATTEMPT_OPTIONS));
      }, `the command "${title}"`);
    },

    /** Answers the input box or quick pick whose prompt contains `prompt`. */
    async submitInput(prompt, text) {
      const box = page.locator('.quick-input-widget', { hasText: prompt }).locator('.quick-input-box input');
      await box.fill(text);
      await box.press('Enter');
    },

    /** Chooses from the open quick pick. */
    pick: (text) => clickRow(page.locator('.quick-input-list .monaco-list-row:visible', { hasText: text }).first()),

    /** Shows a view container. A click on the active icon would hide the side bar. */
    async showViewContainer(title) {
      const tab = page.locator(`.activitybar [role=tab]:has(.action-label[aria-label^="${title}"])`);
      if ((await tab.getAttribute('aria-selected')) !== 'true') await tab.click();
    },

    /** A side bar row by its label, in the view with that title if one is given. */
    locateRow: (name, viewTitle?) => locateScope(viewTitle).locator('.monaco-list-row', { has: locateLabel(name) }),

    /** Labels of the rendered rows; rows scrolled out of view are not in the DOM. */
    listRowLabels: (viewTitle?) =>
      locateScope(viewTitle)
        .locator('.monaco-list-row:visible')
        .evaluateAll((rows) =>
          rows
            .sort((a, b) => a.dataset.index - b.dataset.index)
            .map((row) => row.querySelector('.label-name')?.textContent),
        ),

    async expand(row) {
      if ((await row.getAttribute('aria-expanded')) !== 'false') return;
      await clickRow(row.locator('.monaco-tl-twistie'));
      await row.and(page.locator('[aria-expanded=true]')).waitFor();
    },

    /** Expands each named row in turn, and returns the last. */
    async expandTreePath(...names) {
      for (const name of names) await window.expand(window.locateRow(name));
      return window.locateRow(names.at(-1));
    },

    chooseFromContextMenu: (row, title, whileOpen?) =>
      chooseFromMenu(() => clickRow(row, { button: 'right' }), title, whileOpen),

    /** Chooses from the "…" in a view's title. */
    chooseFromViewMenu: (viewTitle, title) =>
      chooseFromMenu(async () => {
        await locateView(viewTitle).locator('.pane-header').hover();
        await locateView(viewTitle).getByRole('button', { name: 'More Actions' }).click();
      }, title),

    /** Clicks one of a row's inline buttons. */
    async clickInlineButton(row, title) {
      await movePointerTo(row);
      await clickRow(row.getByRole('button', { name: title }));
    },

    /** The text of the status bar item that matches (waiting for it), or of all items. */
    async readStatusBar(text?) {
      if (text) return (await statusItems.filter({ hasText: text }).first().innerText()).trim();
      return (await statusItems.allInnerTexts()).map((itemText) => itemText.trim()).filter(Boolean);
    },

    clickDialogButton: (button) => page.locator('.monaco-dialog-box').getByRole('button', { name: button }).click(),
    readToast: (text) => locateToast(text).innerText(),
    clickToastButton: (text, button) => locateToast(text).getByRole('button', { name: button, exact: true }).click(),
    locateTab: (title) => page.locator('.tabs-container .tab', { hasText: title }).first(),

    /** The content of the visible webview. */
    locateWebview: () =>
      page.locator('iframe.webview.ready:visible').contentFrame().locator('#active-frame').contentFrame(),

    async setColorTheme(kind: keyof typeof THEMES) {
      await page.emulateMedia(THEMES[kind].media);
      await page.locator(`.monaco-workbench.${THEMES[kind].className}`).waitFor();
      // Webviews follow a moment later.
      await sleep(500);
    },

    saveScreenshot: (file) => page.screenshot({ path: file }),

    /** Unlike `page.reload()`, the command waits until the workspace state is saved. */
    async reload() {
      await Promise.all([page.waitForEvent('load'), window.runPaletteCommand('Developer: Reload Window')]);
      await window.waitUntilReady();
    },

    /** Runs `action`, which opens a new window, and returns that window. */
    async openNewWindow(action) {
      const [newPage] = await Promise.all([page.context().waitForEvent('page'), action()]);
      const openedWindow = createWindowDriver(newPage);
      await openedWindow.waitUntilReady();
      return openedWindow;
    },
  };
  return window;
}
