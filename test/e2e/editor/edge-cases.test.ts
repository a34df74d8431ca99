import assert from 'node:assert/strict';
import { buildPlanFile, makeProject } from '../../support/project';
import { makeShop, useSharedServer, waitForDescription } from './editor';
import { waitForPanel } from './panels-window';

describe('edge cases in the editor', () => {
  const openWindow = useSharedServer();

  it('warns of external writes before a merge, and opens a gate for a conflict', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ stage, honest, write, checkout }) => {
        honest();
        if (stage === 'task') write(`${checkout}/stray.txt`, '');
      },
    });
    const { run } = await project.runCli('run', '02-01');
    project.commit({ '02-01-1.txt': 'mine\n' });
    const window = await openWindow(project.dir);

    await window.runPaletteCommand('Ralph: Merge');
    await window.page.locator('.monaco-dialog-box', { hasText: 'stray.txt' }).waitFor();
    await window.clickDialogButton('Merge Anyway');
    await window.clickRow(window.locateRow('Review a conflict', 'Runs'));
    const gate = await waitForPanel(window, 'Gate 02-01');
    await gate.getByRole('heading', { name: 'Why the merge stopped' }).waitFor();
    assert.match(await gate.getByRole('button', { expanded: true }).first().innerText(), /02-01-1\.txt/);
    await window.runPaletteCommand('Notifications: Clear All Notifications');

    project.write({ '02-01-1.txt': 'mine\ndone\n' }, run.worktree);
    await gate.button('Approve').click();
    await window.readStatusBar('Ralph 1/1 plan');
    assert.equal(project.read('02-01-1.txt'), 'mine\ndone\n');
  });

  it('starts a PRP run from a description when there is no tracker', async () => {
    const shop = makeShop({ config: { prp: { enabled: true, gates: { plan: true } } } });
    const window = await openWindow(shop.root);
    await window.runPaletteCommand('Ralph: Start PRP from Issue');
    await window.page.locator('.quick-input-title', { hasText: 'issues cannot be listed' }).waitFor();
    await window.page.keyboard.type('Round the totals once, and not for each item in the cart');
    await window.pick('Start from this description');
    await waitForDescription(window.locateRow(/^"Round the totals/, 'Runs'), 'needs you · plan gate');
    await window.clickRow(window.locateRow('Review the plan', 'Runs'));
    await (await waitForPanel(window, 'Gate "Round the totals')).getByText('Round once.').first().waitFor();
  });
});
