import assert from 'node:assert/strict';
import { ARTIFACTS, MARKUP, PLAN_PATH } from '../../support/panel-documents';
import { waitUntil, writeFiles } from '../../support/temp';
import { assertAccessible } from './accessibility';
import { createPanelHarness, usePanels } from './harness';

describe('the PRP artifacts panel', () => {
  const openPanel = usePanels();
  const readStageTabs = async (page) => (await page.getByRole('tab').allTextContents()).join(', ');

  it('renders tables, code and checkboxes, and has the host open files and links', async () => {
    const harness = await createPanelHarness();
    const page = await openPanel(harness, { panel: 'artifacts', runId: 'plan' });
    assert.equal(
      await readStageTabs(page),
      'Investigate Done, Plan Needs you, Implement Not started, Pull request Not started, Review Not started',
    );
    assert.deepEqual(await page.locator('td.right').allInnerTexts(), ['12', '40']);
    assert.equal(await page.locator('.hljs-keyword').first().innerText(), 'export');
    assert.equal(await page.getByRole('img', { name: 'Not done' }).count(), 1);
    assert.equal(await page.getByRole('link', { name: 'src/receipt.ts' }).count(), 0, 'a file that does not exist');

    await page.getByRole('link', { name: 'Print the receipt' }).press('Enter');
    assert.equal(await page.innerText(':focus'), 'Task 2: Print the receipt');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    assert.equal(await page.innerText(':focus'), 'Summary');

    for (const name of ['src/total.ts:1', 'the guide', 'Issue #7']) await page.getByRole('link', { name }).click();
    await page.button('Open Source').click();
    await waitUntil(() => harness.recordedCalls.length === 4, 'four open requests');
    assert.deepEqual(harness.recordedCalls, [
      ['file', 'src/total.ts', 1],
      ['link', 'https://example.invalid/money'],
      ['link', 'https://github.invalid/shop/issues/7'],
      ['file', PLAN_PATH, null],
    ]);
    await assertAccessible(page.locator('body'), 'wide');
    await page.setViewportSize({ width: 320, height: 700 });
    await assertAccessible(page.locator('body'), 'narrow');
  });

  it('moves between stages with the arrow keys, and keeps the selection across changes and a reload', async () => {
    const harness = await createPanelHarness();
    const page = await openPanel(harness, { panel: 'artifacts', paths: Object.keys(ARTIFACTS) });
    assert.equal(await readStageTabs(page), 'Investigate Done, Plan Done, Implement None, Review Done');
    await page.getByRole('tab', { selected: true }).press('ArrowRight');
    await page.getByText('Lines are rounded one by one.').waitFor();
    writeFiles(harness.root, { '.claude/PRPs/issues/issue-7.md': MARKUP.join('\n\n') });
    await page.locator('.document').getByText(MARKUP[0]).waitFor();
    await page.reload();
    const documentText = await page.innerText('.document');
    for (const markup of MARKUP) assert.ok(documentText.includes(markup), markup);
  });

  it('reads from git after the worktree is removed, including files that a plugin moved to completed/', async () => {
    const harness = await createPanelHarness();
    const movedPath = PLAN_PATH.replace('plans/', 'plans/completed/');
    const commit = harness.commit({ [PLAN_PATH]: null, [movedPath]: '# Plan\n\nAs committed.\n' });
    harness.runs.plan.add({ type: 'summarised', commit }, { type: 'cleaned' }).state('done');
    writeFiles(harness.root, { '.claude': null });
    const page = await openPanel(harness, { panel: 'artifacts', runId: 'plan' });
    assert.equal(await page.innerText('.document'), 'As committed.');
    assert.equal(await page.button('Open Source').count(), 0);
  });
});
