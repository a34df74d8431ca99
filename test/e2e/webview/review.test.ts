import assert from 'node:assert/strict';
import { RalphError } from '../../../src/util/errors';
import { MARKUP } from '../../support/panel-documents';
import { waitUntil, writeFiles } from '../../support/temp';
import { createUnattendedRun } from '../../support/unattended-run';
import { assertAccessible } from './accessibility';
import { createPanelHarness, usePanels } from './harness';

describe('the Review panel', () => {
  const openPanel = usePanels();

  async function openReviewPanel() {
    const harness = await createPanelHarness(createUnattendedRun);
    harness.onRequest = ({ type, item, answer, note }) =>
      type === 'review' &&
      harness.runs[item.split('.')[0]].add({ type: 'item-answered', id: item, state: answer, note });
    const page = await openPanel(harness, { panel: 'review', runId: 'milestone' });
    const waitForItem = (title) => page.locator('#item-title', { hasText: title }).waitFor();
    const waitForCall = async (count) => (
      await waitUntil(() => harness.recordedCalls.length >= count, 'a request'),
      harness.recordedCalls.at(-1)
    );
    return { stage: harness, page, waitForItem, waitForCall };
  }

  it('shows the review report in order, accessibly, in each theme, at wide and narrow widths', async () => {
    const { page } = await openReviewPanel();
    await page.getByText('product-page.tsx (new)').waitFor();
    const expectedSections = [
      /Agents \d h \d+ min, checks [^,]+, \$[\d.]+\s+3 of 5 phases are ready\. 8 things to check, 1 decision, 1 stuck\./,
      /Which provider[^]*blocks 04-04, phase 05[^]*A hosted page[^]*Stuck: Tax by region[^]*TAX_API_KEY/,
      /0 of 8 answered[^]*What was built[^]*first-flush[^]*SizePicker/,
      /4 changes with no proof[^]*Not verified[^]*Claude Code[^]*Checks passed[^]*Search and filters\s+1 deviation/,
      /Timeline[^]*Usage limit[^]*Waiting for you/,
    ];
    const text = await page.innerText('main');
    assert.match(text, new RegExp(expectedSections.map(({ source }) => source).join('[^]*'), 'i'));
    assert.doesNotMatch(text, /Type "approved"/);
    assert.equal(await page.locator('.lane', { hasText: '04-03' }).locator('.span-failed').count(), 3);

    await page.getByRole('button', { name: /^01-02 Search/ }).click();
    await page.getByText('Verified by tests: npm test -- tags').waitFor();
    for (const [theme, width] of [
      ['dark', 1000],
      ['light', 320],
      ['high-contrast', 1000],
    ]) {
      await page.setColorTheme(theme);
      await page.setViewportSize({ width, height: 700 });
      await assertAccessible(page.locator('body'), theme);
    }
  });

  it('answers the items one at a time by keyboard, and never skips held work', async () => {
    const { stage: harness, page, waitForItem, waitForCall } = await openReviewPanel();
    const sendKeys = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    // Shortcut keys answer nothing until the item list has the focus.
    await sendKeys('s', 'Shift+J', 'p');
    await waitForItem('Vitest has no --filter');
    await sendKeys('s');
    await waitForItem('expired codes');
    assert.equal(await page.button('Skip').count(), 0);
    await sendKeys('s', 'i', 'Enter');
    await page.getByText('Say what is wrong').waitFor();
    await page.keyboard.type('Keep the test');
    await page.reload();
    await page.getByLabel('What is wrong').press('Enter');
    await waitForItem('works by keyboard');
    assert.deepEqual(
      harness.recordedCalls.map(([, { run, item, answer, note }]) => [run, item, answer, note]),
      [
        ['milestone', '01-03.1', 'passed', ''],
        ['milestone', '02-01.1', 'skipped', ''],
        ['milestone', '02-02.1', 'issue', 'Keep the test'],
      ],
    );

    await page.locator('.line.added', { hasText: 'trapFocus' }).waitFor();
    assert.match(await page.innerText('.item'), /Repaired\s+You said: Tab escapes[^]*keeps the focus/);
    await sendKeys('r');
    assert.deepEqual(await waitForCall(4), ['showChanges', { runId: '02-03', diff: harness.diffs.repair }]);

    harness.onRequest = () => Promise.reject(new RalphError('refused', 'Not now.'));
    // The editor unloads the page while a diff covers it.
    await page.reload();
    await waitForItem('works by keyboard');
    await sendKeys('Shift+P');
    await page.getByText('Not now.').waitFor();
    await waitForItem('works by keyboard');
  });

  it('offers the actions for each blocker, and a button that opens the worktree', async () => {
    const { page, waitForCall } = await openReviewPanel();
    await page.button('Approve').click();
    await page.getByText('Choose an option').waitFor();
    await page.getByLabel('A hosted page').check();
    await page.button('Choose This Option').click();
    const note = 'Chosen: A hosted page (hosted)';
    assert.deepEqual(await waitForCall(1), ['request', { type: 'approve', run: '04-02', revision: 'one', note }]);
    const commands = [
      ['Resume', 'resumeLoop', '04-03'],
      ['Edit Plan', 'editPlan', '04-03'],
      ['Accept Task', 'acceptTask', '04-03'],
      ['Skip Plan', 'skipPlan', '04-03'],
      ['Open Worktree', 'openWorktree', 'milestone'],
      ['Discard Run', 'discardRun', 'milestone'],
    ];
    for (const [index, [button, command, runId]] of commands.entries()) {
      await page.button(button).click();
      assert.deepEqual(await waitForCall(index + 2), [command, { runId }]);
    }
  });

  it('offers the delivery options once nothing blocks, and then tracks the pull request', async () => {
    const { stage: harness, page, waitForCall } = await openReviewPanel();
    harness.runs.milestone.state('waiting', '', 'review');
    await page.button('Create Pull Request').click();
    assert.deepEqual(await waitForCall(1), ['createPullRequest', { runId: 'milestone' }]);
    await page.button('Merge').click();
    assert.deepEqual(await waitForCall(2), ['merge', { runId: 'milestone' }]);

    const url = 'https://github.invalid/shop/pull/12';
    const checks = [{ name: 'lint', state: 'failed', url }];
    const threads = [{ key: 'k', state: 'open', author: 'ada', place: 'src/mail.ts:1', excerpt: 'Retry this', url }];
    harness.runs.milestone.add(
      { type: 'pull-request', pullRequest: { number: 12, url, draft: true } },
      { type: 'pr-seen', status: { state: 'open', head: 'a', base: 'main', conflicts: false, checks, threads } },
    );
    await page.getByText('1 check failed, 1 open thread').waitFor();
    assert.match(await page.innerText('main'), /lint\s+Failed\s+ada on src\/mail.ts:1\s+Retry this\s+Open/);
  });

  it("sends a planning agent's plans to the Gate panel, which shows them as plans", async () => {
    const { stage: harness, page, waitForCall } = await openReviewPanel();
    const sections = [{ title: '05-01: Go live', body: '- Deploy\n\n  ```bash\n  npm run smoke\n  ```' }];
    const gate = { kind: 'plan', revision: 'r', title: '1 plan awaits approval', reason: '', sections };
    harness.runs['05'].add({ type: 'gate-opened', gate: { ...gate, diff: harness.diffs.mail } }).state('waiting');
    await page
      .getByRole('article', { name: /1 plan awaits/ })
      .getByRole('button', { name: 'Review Gate' })
      .click();
    assert.deepEqual(await waitForCall(1), ['reviewGate', { runId: '05' }]);
    const text = await (await openPanel(harness, { panel: 'gate', runId: '05' })).innerText('main');
    assert.match(text, /Go live[^]*npm run smoke[^]*The plans in full[^]*Open Worktree/i);
    assert.doesNotMatch(text, /set aside/i);
  });

  it('shows criteria, remembers viewed files, and keeps the buttons of an item in view', async () => {
    const { stage: harness, page, waitForCall } = await openReviewPanel();
    await page.setViewportSize({ width: 1090, height: 800 });
    harness.runs['04-03'].state('queued');
    const criteria = [
      { text: 'Search finds tags', status: 'met', evidence: 'Passing: finds tags.', tests: ['finds tags'] },
      {
        text: '<img src=x> Tax is by region',
        status: 'unmet',
        evidence: 'One rate is used in `src/mail.ts:1`.',
        tests: [],
      },
    ];
    const warnings = Array(6).fill('<b>src/tax.ts:3</b> has one rate');
    const manyUnmet = Array.from({ length: 20 }, (_, index) => ({
      ...criteria[1],
      text: `Gap ${index}`,
      evidence: '',
    }));
    harness.runs['01'].add({ type: 'criteria', criteria: [criteria[0], ...manyUnmet], warnings });
    await page.getByText('Met: 1').waitFor();
    await page.getByText('20 need attention').waitFor();
    await page.getByText('Stuck: Tax').waitFor({ state: 'detached' });
    const [passBox, barBox] = await Promise.all([
      page.button('Pass').boundingBox(),
      page.locator('.delivery').boundingBox(),
    ]);
    assert.ok(passBox.y + passBox.height <= barBox.y, `Pass ends at ${passBox.y + passBox.height}, below ${barBox.y}`);

    harness.runs['01'].add({ type: 'criteria', criteria, warnings });
    await page.getByText('One rate is used').waitFor();
    assert.match(await page.innerText('h1'), /^1 of 2 criteria is not met\. \d of \d \w+ (is|are) finished\./);
    assert.match(await page.innerText('.parts'), /phase 01 · 1 not met/);
    assert.match(await page.innerText('.delivery'), /1 of 2 criteria is not met/);
    await page.getByText('Met: 1').click();
    assert.match(
      await page.innerText('main'),
      /<img src=x> Tax[^]*One rate[^]*Search finds tags[^]*Passing: finds tags/,
    );
    assert.match(await page.innerText('main'), /To check[^]*phase 01 warns\s+<b>src\/tax\.ts:3<\/b>[^]*Changed files/i);
    await assertAccessible(page.locator('body'), 'criteria');
    assert.deepEqual(await page.locator('.rows a').allInnerTexts(), ['src/mail.ts:1']);

    const fileRow = page.locator('.files li').first();
    await fileRow.getByRole('checkbox').click();
    await page.getByText(/^1 of \d+ viewed/).waitFor();
    await page.reload();
    assert.equal(await fileRow.getByRole('checkbox').isChecked(), true);
    await fileRow.getByRole('button').click();
    assert.deepEqual((await waitForCall(1))[1].paths, [await fileRow.getByRole('button').innerText()]);
  });

  it("shows an item's attachments", async () => {
    const { stage: harness, page } = await openReviewPanel();
    writeFiles(harness.state, {
      'cart.svg': '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>',
      'help.txt': '<b>Usage</b>',
    });
    const attachments = ['cart.svg', 'help.txt'].map((name) => ({ name, path: name }));
    harness.runs['04'].addItem('human-check', 'Look at the cart', { attachments });
    await page.getByRole('option', { name: /Look at the cart/ }).click();
    await page.getByText('<b>Usage</b>').waitFor();
    assert.equal(
      await page.getByAltText('cart.svg').evaluate((image) => image.decode().then(() => image.naturalWidth)),
      40,
    );
  });

  it("renders an agent's markup as plain text", async () => {
    const { stage: harness, page, waitForItem } = await openReviewPanel();
    const text = MARKUP.join('\n');
    harness.runs['04'].addItem('finding', text, { findings: MARKUP, sections: [{ title: text, body: text }] });
    await page.getByText('0 of 9 answered').waitFor();
    await page.getByRole('listbox').press('End');
    await waitForItem('<img');
    assert.equal(await page.locator('main :is(img, script, iframe)').count(), 0);
  });
});
