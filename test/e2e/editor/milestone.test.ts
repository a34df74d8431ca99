import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { isInReview } from '../../../src/runs/model/queries';
import { buildPlanText, buildTaskXml, CHECKPOINT, getPlanPath } from '../../support/shop';
import { createTempDir, waitUntil } from '../../support/temp';
import { requireTool } from '../../support/tools';
import { assertAccessible } from '../webview/accessibility';
import { launchForTest, makeShop, waitForDescription } from './editor';
import { waitForPanel } from './panels-window';

const FILES = {
  '.planning/ROADMAP.md': `# Roadmap: Shop\n
- [ ] **Phase 1: Cart** - it\n- [ ] **Phase 2: Pay** - it\n
### Phase 1: Cart\n**Goal**: A cart\n**Requirements**: CART-01\n
### Phase 2: Pay\n**Goal**: Money\n**Requirements**: PAY-01\n`,
  '.planning/REQUIREMENTS.md': '- [ ] **CART-01**: It adds up\n- [ ] **PAY-01**: It takes money\n',
  [getPlanPath('01-01')]: buildPlanText('Add the cart', [buildTaskXml('01-01', 1, 'Store the items'), CHECKPOINT]),
  [getPlanPath('01-02')]: null,
};

describe('a milestone, in the editor', () => {
  it('runs with its window closed, is reviewed, repaired and merged in a new window, and is complete according to GSD', async function () {
    const tool = requireTool(this, 'gsd');
    const shop = makeShop({ files: FILES });
    shop.hold('01-01-1');
    const firstWindow = await launchForTest({ folder: shop.root });
    await firstWindow.showViewContainer('Ralph');
    await waitForDescription(firstWindow.locateRow('Phase 02: Pay', 'Plans'), 'no plans yet');
    await firstWindow.runPaletteCommand('Ralph: Run Milestone');
    await firstWindow.clickDialogButton('Run Them Unapproved');
    await firstWindow.readStatusBar('Ralph milestone · 0/2 phases');
    await firstWindow.page.close();

    shop.release('01-01-1');
    await waitUntil(async () => (await shop.listRuns()).some(isInReview), 'the run to await review', 240_000);
    const window = await firstWindow.open(shop.root);
    await window.readStatusBar('Ralph milestone · 2/2 phases · 2 to check');
    await window.page.locator('.statusbar-item', { hasText: 'to check' }).click();
    const review = await waitForPanel(window, 'Review of milestone');
    await review.getByText('2 of 2 phases are ready. 2 things to check.').waitFor();
    await window.runPaletteCommand('Notifications: Clear All Notifications');

    await review.button('Report Issue').click();
    await review.getByLabel('What is wrong').fill('The cart is empty');
    await review.button('Send for Repair').click();
    await review.locator('#item-title', { hasText: '1 plan that nobody approved' }).waitFor();
    await review.button('Pass').click();
    await review.getByText('1 of 2 answered').waitFor();
    await review.getByRole('option', { name: '01-01 · Repaired' }).click({ timeout: 120_000 });
    await review.getByText('src/repaired.txt (new)').waitFor();
    await assertAccessible(review.locator('body'), 'the review');
    await review.button('Pass').click();
    await review.getByText('Ready to merge into main.').waitFor();
    await window.runPaletteCommand('Notifications: Clear All Notifications');
    await review.button('Merge').click();
    await review.getByText('2 of 2 phases are merged.').waitFor({ timeout: 120_000 });

    assert.match(fs.readFileSync(path.join(shop.root, 'src/repaired.txt'), 'utf8'), /The cart is empty/);
    assert.equal(shop.git('status', '--porcelain'), '');
    const env = { HOME: createTempDir(), PATH: process.env.PATH };
    const runGsd = (...args) =>
      JSON.parse(execFileSync(process.execPath, [tool, ...args, '--cwd', shop.root], { env, encoding: 'utf8' }));
    const { phases } = runGsd('roadmap', 'analyze');
    assert.deepEqual(
      phases.map((phase) => [phase.disk_status, phase.roadmap_complete]),
      [
        ['complete', true],
        ['complete', true],
      ],
    );
    const stats = runGsd('stats', 'json');
    assert.deepEqual([stats.requirements_complete, stats.requirements_total], [2, 2]);
    for (const phase of ['1', '2']) assert.equal(runGsd('phase', 'uat-passed', phase).passed, true);
    assert.equal(runGsd('audit-uat').summary.total_items, 0);
  });
});
