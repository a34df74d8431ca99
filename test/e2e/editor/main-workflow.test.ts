import assert from 'node:assert/strict';
import path from 'node:path';
import { buildApiError, buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { getTaskFile } from '../../support/shop';
import { createTempDir, waitUntil } from '../../support/temp';
import { requireTool } from '../../support/tools';
import { launchForTest, makeShop, waitForDescription } from './editor';

describe('the main workflow, with the real claude', () => {
  it('goes from a right-click on a plan to its commits', async function () {
    const claude = requireTool(this, 'claude');
    let lastAllowedTask = 0;
    let isLimited = false;
    const model = await startFakeModel(async ({ prompt, turn, cwd }) => {
      const task = Number(/task (\d) of 2/.exec(prompt)[1]);
      await waitUntil(() => lastAllowedTask >= task, `permission to do task ${task}`, 240_000);
      if (isLimited) return buildApiError(429, 'rate_limit_error', 'Limit', { 'retry-after': '7200' });
      if (turn > 1) return { text: 'Written.\n\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---' };
      return { tool: 'Write', input: { file_path: path.join(cwd, getTaskFile('01-01', task)), content: 'Hello\n' } };
    });
    const shop = makeShop({ config: { agent: { kind: 'claude', command: [claude] } } });
    const editor = await launchForTest({ folder: shop.root, env: buildClaudeEnv(model.url, createTempDir()) });
    await editor.readStatusBar('Ralph 0/2 plans');

    await editor.clickRow(editor.page.locator('.explorer-folders-view .monaco-list-row', { hasText: '.planning' }));
    const window = await editor.openNewWindow(async () => {
      await editor.chooseFromContextMenu(editor.locateRow('01-01-PLAN.md'), 'Generate Ralph worktree');
      // Checked here, as the toast disappears before a slow window is ready.
      assert.match(await editor.readToast('has its worktree'), /with 2 tasks/);
    });
    assert.match(window.page.url(), /shop-p1-01$/);
    await window.readStatusBar('Ralph 01-01 · ready');
    await window.showViewContainer('Ralph');

    await window.runPaletteCommand('Ralph: Start Loop');
    await window.readStatusBar('Ralph 01-01 · task 1/2 · iteration 1');
    await waitForDescription(window.locateRow('Store the items', 'Plans'), 'running');
    lastAllowedTask = 1;
    await window.readStatusBar('Ralph 01-01 · task 2/2 · iteration 2');
    await waitForDescription(window.locateRow('Store the items', 'Plans'), 'checks passed');
    await editor.readStatusBar('Ralph 01-01 · task 2/2 · iteration 2');

    isLimited = true;
    lastAllowedTask = 2;
    await window.readStatusBar('Ralph 01-01 · limited until');
    isLimited = false;
    await window.runPaletteCommand('Ralph: Retry Now');
    await window.readStatusBar('Ralph 01-01 · ready to merge');
    await waitForDescription(window.locateRow('Add them up', 'Plans'), 'checks passed');

    const subjects = shop.git('log', '--reverse', '--format=%s', 'main..phase/1/plan-01').split('\n');
    assert.match(subjects[0], /^\w+\(01-01\): store the items$/i);
    assert.match(subjects[1], /^\w+\(01-01\): add them up$/i);
    assert.equal(shop.git('show', `phase/1/plan-01:${getTaskFile('01-01', 2)}`), 'Hello');
    assert.equal(shop.git('status', '--porcelain'), '');

    await window.runPaletteCommand('Ralph: Check Setup');
    await window.page.locator('.quick-input-title', { hasText: 'Setup: ready to run' }).waitFor();
  });
});
