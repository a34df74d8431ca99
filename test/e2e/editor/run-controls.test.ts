import assert from 'node:assert/strict';
import { buildPlanText, buildTaskXml, CHECKPOINT, getPlanPath, getTaskFile } from '../../support/shop';
import { waitUntil } from '../../support/temp';
import { makeShop, useSharedServer, waitForDescription } from './editor';
import { waitForPanel } from './panels-window';

describe('run controls', () => {
  const openWindow = useSharedServer();

  it('follows a run through a reload, a note, a halt, a gate and a rewind', async () => {
    const tasks = [buildTaskXml('01-01', 1, 'Store the items'), buildTaskXml('01-01', 2, 'Add them up'), CHECKPOINT];
    const shop = makeShop({ files: { [getPlanPath('01-01')]: buildPlanText('Add the cart', tasks) } });
    shop.hold('01-01-1');
    shop.setStuck('01-01-2');
    const window = await openWindow(shop.root);
    await waitForDescription(window.locateRow('01-02', 'Plans'), 'waits for 01-01');
    await window.clickInlineButton(window.locateRow('01-01', 'Plans'), 'Start Loop');
    await window.readStatusBar('task 1/3 · iteration 1');

    await window.reload();
    await window.page.locator('.statusbar-item', { hasText: 'iteration 1' }).click();
    await window.pick('Send Note to Agent');
    await window.submitInput('Note for 01-01', 'Count in cents');
    await window.readToast('will get your note');
    shop.release('01-01-1');
    assert.match(await window.readToast('01-01 is stuck'), /no database/);
    assert.match(shop.readPrompt('01-01', 2), /Count in cents/);

    shop.setStuck('01-01-2', false);
    await window.clickToastButton('01-01 is stuck', 'Resume');
    await window.readToast('waits for you to review a checkpoint');
    await window.page.locator('.activitybar [aria-label^="Ralph"] .badge-content', { hasText: '1' }).waitFor();
    await window.page.locator('.statusbar-item.warning-kind', { hasText: 'Ralph 01-01 · needs you' }).waitFor();

    await window.reload();
    await window.clickRow(window.locateRow('Review a checkpoint', 'Runs'));
    await window.locateWebview().getByRole('button', { name: 'Approve' }).waitFor();
    assert.equal(await window.page.locator('.notification-toast', { hasText: 'waits for you' }).count(), 0);

    await window.runPaletteCommand('Ralph: Rewind to Iteration');
    await window.pick('Iteration 1');
    await window.clickDialogButton('Rewind');
    await waitForDescription(window.locateRow('3. Add them up', 'Runs'), 'rewound');
    assert.deepEqual(
      (await shop.findRun('01-01')).tasks.map(({ state }) => state),
      ['verified', 'pending', 'pending'],
    );

    await window.expand(window.locateRow('1. Store the items', 'Runs'));
    await window.clickRow(window.locateRow('01-01-1.txt', 'Runs'));
    await window.page.locator('.monaco-diff-editor', { hasText: /Made.by.iteration.1/ }).waitFor();
  });

  it('asks before merging unverified work, reports what blocks a merge, and reverts a merge', async () => {
    const shop = makeShop({
      files: {
        [getPlanPath('01-01')]: buildPlanText('Add the cart', [buildTaskXml('01-01', 1, 'Draw it', 'It is pretty.')]),
      },
    });
    const window = await openWindow(shop.root);
    await window.runPaletteCommand('Ralph: Start Loop');
    await window.readToast('01-01 is ready to merge: 1 not verified');

    shop.write({ [getTaskFile('01-01', 1)]: 'Mine\n' });
    await window.clickToastButton('01-01 is ready to merge', 'Merge');
    await window.page.locator('.monaco-dialog-box', { hasText: '01-01 "Draw it"' }).waitFor();
    await window.clickDialogButton('Merge Anyway');
    assert.match(await window.readToast('Not merged'), /01-01-1\.txt/);

    shop.write({ [getTaskFile('01-01', 1)]: null });
    await window.clickToastButton('Not merged', 'Try Again');
    await window.clickDialogButton('Merge Anyway');
    await window.readToast('01-01 is merged into main');
    await window.readStatusBar('Ralph 1/2 plans');
    assert.ok(shop.hasFile(getTaskFile('01-01', 1)));

    await window.chooseFromContextMenu(window.locateRow('01-01', 'Runs'), 'Undo Merge');
    await window.clickDialogButton('Undo Merge');
    await waitUntil(() => !shop.hasFile(getTaskFile('01-01', 1)), 'the work to be reverted');
    await window.readStatusBar('Ralph 0/2 plans');

    const worktree = await window.openNewWindow(() => window.runPaletteCommand('Ralph: Open Worktree in New Window'));
    await worktree.readStatusBar('Ralph 01-01 · ready to merge');
    await worktree.runPaletteCommand('Ralph: Discard Run');
    await worktree.page.locator('.monaco-dialog-box', { hasText: 'will close it' }).waitFor();
    await worktree.clickDialogButton('Discard Run');
    await window.locateRow('01-01 (discarded)', 'Runs').waitFor();
    await worktree.page.waitForURL(/[?&]ew=true/);
  });

  it('takes a new user from an empty window to a merged milestone', async () => {
    const window = await openWindow(null);
    await window.locateView('Plans').getByRole('button', { name: 'Try the Sample Project' }).click();
    await window.clickToastButton('scripted agent', 'Run Milestone');
    await window.clickDialogButton('Run Them Unapproved');
    await window.page.locator('.statusbar-item', { hasText: '3 to check' }).waitFor({ timeout: 240_000 });
    await window.clickToastButton('ready for your review', 'Show Review');
    const review = await waitForPanel(window, 'Review of milestone');
    for (const resolvedCount of [0, 1, 2]) {
      await review.getByText(`${resolvedCount} of 3 answered`).waitFor();
      await review.button('Pass').click();
    }
    await review.getByText('Ready to merge into main.').waitFor();
    await window.runPaletteCommand('Notifications: Clear All Notifications');
    await review.button('Merge').click();
    await window.clickToastButton('is merged', 'Clean Up Worktrees');
    assert.doesNotMatch(await window.readToast('Removed'), /Kept/);
  });
});
