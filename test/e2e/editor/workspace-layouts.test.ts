import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanText, buildTaskXml, getPlanPath, getTaskFile, PHASE } from '../../support/shop';
import { createTempDir, waitUntil, writeFiles } from '../../support/temp';
import { launchForTest, makeShop, useSharedServer, waitForDescription } from './editor';

describe('workspace layouts', () => {
  const openWindow = useSharedServer();

  it('keeps the projects of a multi-root workspace apart, one of them in a subdirectory', async () => {
    const parent = createTempDir();
    const shop = makeShop({ parent });
    const web = makeShop({ parent, name: 'mono', subdirectory: 'apps/web' });
    writeFiles(parent, { 'both.code-workspace': JSON.stringify({ folders: [{ path: 'shop' }, { path: 'mono' }] }) });
    const window = await openWindow(path.join(parent, 'both.code-workspace'));
    await window.readStatusBar('Ralph 0/4 plans');
    await waitUntil(async () => (await window.listRowLabels('Plans')).length === 8, 'both projects');
    assert.deepEqual(
      (await window.listRowLabels('Plans')).filter((label) => !/\d/.test(label)),
      ['shop', 'web'],
    );

    await window.runPaletteCommand('Ralph: Run Phase');
    await window.pick(`web/${PHASE}`);
    await window.clickToastButton('Phase 01 is ready to merge', 'Merge');
    await window.readStatusBar('Ralph 2/4 plans');
    assert.ok(web.hasFile(getTaskFile('01-02', 1)));
    assert.deepEqual(await shop.listRuns(), []);
  });

  it('shows the welcome view in an empty workspace folder, and updates as it gains plans and then git', async () => {
    const shop = makeShop({ repository: false, files: { '.planning': null, 'ralph-worktrees.yaml': null } });
    const window = await openWindow(shop.root);
    await window.locateView('Plans').getByText('Describe a change').waitFor();
    await window.locateView('Runs').getByRole('button', { name: 'Initialize Repository' }).waitFor();

    shop.write({
      [getPlanPath('01-01')]: buildPlanText('Add the cart', [buildTaskXml('01-01', 1, 'Store the items')]),
    });
    await waitForDescription(window.locateRow('01-01', 'Plans'), '1 task');
    await window.clickInlineButton(window.locateRow('01-01', 'Plans'), 'Start Loop');
    assert.match(await window.readToast('not in a git repository. Run `git init`'), /Open Source Control/);

    shop.initRepository();
    await window.locateView('Runs').getByRole('button', { name: 'Run Phase' }).waitFor();
    await window.runPaletteCommand('Ralph: Open Configuration');
    await window.locateTab('ralph-worktrees.yaml').waitFor();
    assert.ok(shop.hasFile('ralph-worktrees.yaml'));
  });

  it('cancels a slow set-up and leaves no worktree', async () => {
    const shop = makeShop({ config: { worktree: { setup: ['touch started && sleep 600'] } } });
    const worktree = `${shop.checkout}-p1-01`;
    const window = await openWindow(shop.root);
    await window.chooseFromContextMenu(window.locateRow('01-01', 'Plans'), 'Generate Ralph worktree');
    await waitUntil(() => fs.existsSync(path.join(worktree, 'started')), 'set-up to begin');
    await window.clickToastButton('Setting up a worktree', 'Cancel');
    await waitUntil(() => !fs.existsSync(worktree), 'the worktree to be removed');
    assert.equal(window.page.context().pages().length, 1);
  });
});

describe('an untrusted folder', () => {
  it('shows its plans, and runs nothing until it is trusted', async () => {
    const shop = makeShop();
    const keybindings = [{ key: 'f6', command: 'ralphWorktrees.startLoop' }];
    const editor = await launchForTest({ folder: shop.root, trustPrompt: true, keybindings });
    await editor.clickDialogButton("No, I don't trust");
    await editor.showViewContainer('Ralph');
    await waitForDescription(editor.locateRow('01-01', 'Plans'), '2 tasks');
    await editor.locateView('Runs').getByText('In Restricted Mode').waitFor();

    // A keybinding can invoke a command that every menu hides.
    await editor.page.keyboard.press('F6');
    await editor.clickToastButton('runs nothing in Restricted Mode', 'Manage Workspace Trust');
    assert.ok(!shop.hasFile('.git/ralph-worktrees'));

    await editor.page.getByRole('button', { name: /^Trust(,|$)/ }).click();
    await editor.locateView('Runs').getByRole('button', { name: 'Run Phase' }).waitFor();
  });
});
