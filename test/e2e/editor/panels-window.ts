import { waitUntil } from '../../support/temp';

/** Waits until the tab with `title` is active and its webview is ready, and returns the panel. */
export async function waitForPanel(window, title) {
  await window.page.locator('.tab.active', { hasText: title }).waitFor();
  await waitUntil(async () => (await window.page.locator('iframe.webview.ready:visible').count()) === 1, 'one panel');
  const panel = window.locateWebview();
  return Object.assign(panel, { button: (name) => panel.getByRole('button', { name, exact: true }) });
}
