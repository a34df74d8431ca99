import assert from 'node:assert/strict';
import path from 'node:path';
import { RalphError } from '../../../src/util/errors';
import { MARKUP, PLAN, PLAN_PATH } from '../../support/panel-documents';
import { GATES } from '../../support/panel-scenarios';
import { waitUntil, writeFiles } from '../../support/temp';
import { assertAccessible } from './accessibility';
import { createPanelHarness, usePanels } from './harness';

describe('the Gate panel', () => {
  const openPanel = usePanels();
  const openGatePanel = (harness, runId) => openPanel(harness, { panel: 'gate', runId });
  const revisedGate = {
    kind: 'plan',
    title: 'Again',
    revision: 'two',
    document: { path: PLAN_PATH, text: PLAN.replace('at the end', 'at the till'), previous: PLAN },
  };

  it('shows the evidence for each kind of gate, accessibly, at wide and narrow widths', async () => {
    const harness = await createPanelHarness();
    const evidence = {
      plan: /2 tasks\s+Add up in cents\s+Print the receipt\s+2 files[^]*1 validation command[^]*npm test[^]*for a person/,
      checkpoint: /What was built[^]*How to check it[^]*In a cookie[^]*Holds 4 KB/i,
      '02-02': /is now skipped[^]*src\/cents.ts \(new\)[^]*it\.skip\('rounds once'[^]*Let the Agent Retry/,
      permission: /docker compose up -d database[^]*Bash\(docker compose:\*\)/,
      conflict: /src\/total.ts has conflicts[^]*it\.skip/,
      verification: /no such line[^]*The receipt shows the tax\s+No/,
      pr: /pull\/12[^]*recommends: request changes[^]*a test is skipped[^]*it\.skip/,
    };
    for (const id of GATES) {
      const page = await openGatePanel(harness, id);
      assert.match(await page.innerText('main'), evidence[id]);
      await assertAccessible(page.locator('body'), id);
      await page.setViewportSize({ width: 320, height: 700 });
      await assertAccessible(page.locator('body'), `${id}, narrow`);
    }
  });

  it('is answered by keyboard alone, with the revision shown and the option chosen', async () => {
    const harness = await createPanelHarness();
    harness.onRequest = ({ note }) =>
      harness.runs.checkpoint.add({ type: 'gate-answered', approved: true, note, by: null });
    const page = await openGatePanel(harness, 'checkpoint');
    const sendKeys = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await sendKeys('Tab', 'Enter', 'Tab', 'Enter');
    await page.getByRole('alert').getByText('Choose an option').waitFor();
    await sendKeys('ArrowDown', 'Shift+Tab', 'Shift+Tab', 'Enter');
    await page.keyboard.type('Index it.');
    await sendKeys('Tab', 'Enter');
    await page.getByText('Approved: Checkpoint').waitFor();
    const note = 'Chosen: In the database (database)\n\nIndex it.';
    assert.deepEqual(harness.recordedCalls, [
      ['request', { type: 'approve', run: 'checkpoint', revision: 'one', note }],
    ]);
    await page.locator('button:focus', { hasText: 'Show Run' }).waitFor();
  });

  it('sends one approval for a double click, and none for the gate that follows', async () => {
    const harness = await createPanelHarness();
    harness.onRequest = () => harness.runs.plan.gate(revisedGate);
    const page = await openGatePanel(harness, 'plan');
    await page.button('Approve').dblclick({ delay: 150 });
    await page.getByRole('heading', { name: 'Again' }).waitFor();
    await page.button('Approve').click({ trial: true });
    assert.deepEqual(
      harness.recordedCalls.map(([, { revision }]) => revision),
      ['one'],
    );
  });

  it('requires a note to reject a plan, keeps it across a reload, and shows it at the next revision', async () => {
    const harness = await createPanelHarness();
    harness.onRequest = ({ note }) => harness.runs.plan.add({ type: 'gate-answered', approved: false, note, by: null });
    const page = await openGatePanel(harness, 'plan');
    await page.button('Request Changes').click();
    await page.getByText('Write in the note what should change').waitFor();
    await page.keyboard.type('Round later.');
    await page.reload();
    await page.button('Request Changes').click();
    await page.getByText('Changes requested: The plan').waitFor();
    assert.deepEqual(harness.recordedCalls, [
      ['request', { type: 'reject', run: 'plan', revision: 'one', note: 'Round later.' }],
    ]);
    harness.runs.plan.gate(revisedGate);
    await page.locator('.callout', { hasText: 'You asked forRound later.' }).waitFor();
    assert.deepEqual(await page.locator('.line mark').allInnerTexts(), ['end', 'till']);
    assert.equal(await page.inputValue('#note'), '');
  });

  it('shows the change when an approval is stale, and keeps the note', async () => {
    const harness = await createPanelHarness();
    const page = await openGatePanel(harness, 'plan');
    assert.equal(await page.getByText('has been edited').count(), 0);
    writeFiles(harness.root, { [PLAN_PATH]: revisedGate.document.text });
    await page.getByText('The plan has been edited since this revision').waitFor();
    harness.onRequest = () => {
      harness.runs.plan.gate(revisedGate);
      throw new RalphError('stale-revision', 'It has changed since you looked.');
    };
    await page.fill('#note', 'Go.');
    await page.button('Approve').click();
    await page.getByRole('alert').getByText('It has changed since you looked.').waitFor();
    assert.match(await page.innerText('.line.added'), /at the till/);
    assert.equal(await page.inputValue('#note'), 'Go.');
  });

  it('starts the next gate with an empty note, and hides comments and the resume signal', async () => {
    const harness = await createPanelHarness();
    const page = await openGatePanel(harness, 'checkpoint');
    await page.fill('#note', 'For the first gate');
    const body =
      'One <!-- a --> two\n<!-- prettier-ignore -->\n| x |\n|---|\n| y |\n\n<!-- b\n\nc -->\n\n`<!-- d -->` <!-- e';
    const sections = [
      { title: 'Built', body },
      { title: 'How to answer', body: 'Type "approved"' },
    ];
    harness.runs.checkpoint
      .add({ type: 'gate-answered', approved: true, note: '', by: 'maintainer' })
      .gate({ kind: 'checkpoint', title: 'The next', sections });
    await page.getByRole('heading', { name: 'The next' }).waitFor();
    assert.equal(await page.inputValue('#note'), '');
    assert.deepEqual(
      (await page.locator('.markdown').allInnerTexts()).map((text) => text.replace(/\s+/g, ' ')),
      ['One two x y <!-- d --> <!-- e'],
    );
  });

  it('shows both commands of a corrected check, and whether the new one has run', async () => {
    const harness = await createPanelHarness();
    const openCorrectionGate = (proposed) =>
      harness.runs.checkpoint.gate({
        kind: 'check',
        title: 'Wrong',
        correction: { key: 'k', original: 'vitest -x', proposed, why: 'No such flag' },
      });
    openCorrectionGate('vitest --bail 1');
    const page = await openGatePanel(harness, 'checkpoint');
    assert.match(
      await page.innerText('main'),
      /which fails\s+vitest -x\s+.*the expected result\s+vitest --bail 1[^]*No such flag/i,
    );
    openCorrectionGate('jest');
    await page.getByText('Approving runs it').waitFor();
    assert.deepEqual(await page.locator('.command').allInnerTexts(), ['vitest -x', 'jest']);
  });

  it('links the files of a conflict', async () => {
    const harness = await createPanelHarness();
    const merge = { target: 'main', onto: 'a', source: 'b', commit: 'c', fault: 'Conflicts', repaired: false };
    const conflicts = ['src/total.ts', 'src/deleted.ts'];
    harness.runs.conflict.add({ type: 'landing', landing: { ...merge, conflicts, checks: [], baseline: [] } });
    const page = await openGatePanel(harness, 'conflict');
    assert.deepEqual(await page.locator('.paths li').allInnerTexts(), [
      'src/total.ts no conflict markers',
      'src/deleted.ts deleted',
    ]);
    await page.locator('.paths a').click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'the file'), ['file', 'src/total.ts', null]);
  });

  it('accepts no answer while the plan has unsaved edits', async () => {
    const harness = await createPanelHarness();
    const page = await openGatePanel(harness, 'plan');
    await page.button('Edit Plan').click();
    harness.unsaved.push(path.join(harness.root, PLAN_PATH));
    await page.button('Approve').click();
    await page.getByText('issue-7.plan.md has unsaved edits').waitFor();
    await page.button('Stop').click();
    await waitUntil(() => harness.recordedCalls.length > 1, 'Stop');
    assert.deepEqual(harness.recordedCalls, [
      ['file', PLAN_PATH, null],
      ['stopLoop', { runId: 'plan' }],
    ]);
  });

  it('shows markup as text in every field', async () => {
    const harness = await createPanelHarness();
    const text = MARKUP.join('\n\n');
    harness.runs.plan.gate({
      kind: 'plan',
      title: text,
      reason: text,
      findings: [text],
      url: 'command:workbench.action.quit',
      sections: [{ title: text, body: text }],
      options: [{ id: text, name: text, pros: text, cons: text }],
      document: { path: PLAN_PATH, text, previous: '' },
    });
    const page = await openGatePanel(harness, 'plan');
    const documentText = await page.innerText('.document');
    for (const markup of MARKUP) assert.ok(documentText.includes(markup), markup);
    assert.equal(await page.locator('main :is(script, img, iframe, style, [onerror])').count(), 0);
    const addresses = await page.locator('a').evaluateAll((links) => links.map((link) => link.getAttribute('href')));
    assert.deepEqual(
      addresses.filter((address) => !/^(#|https:)/.test(address)),
      [],
    );
    assert.equal(await page.title(), 'Ralph Worktrees');
  });

  it('escapes control characters in a command', async () => {
    const harness = await createPanelHarness();
    harness.runs.plan.gate({ kind: 'permission', title: 'May it?', commands: ['echo \u202eab\r'], rules: [] });
    const page = await openGatePanel(harness, 'plan');
    assert.equal(await page.innerText('.command'), 'echo \\u{202e}ab\\u{d}');
  });

  it('renders unusual files in a patch, and reports when a long patch is truncated', async () => {
    const harness = await createPanelHarness();
    const unusualFiles = {
      'a b/ü.txt': 'no end',
      'blob.bin': Buffer.from([0, 1]),
      empty: '',
      'rule.md': '-- a\n++ b\n@@ c\n',
      'src/cents.ts': null,
    };
    const to = harness.commit({ ...unusualFiles, 'z.txt': 'line\n'.repeat(60_000) });
    const diff = { from: harness.commits.second, to };
    harness.runs.conflict.gate({ kind: 'conflict', title: 'Odd', diff });
    const page = await openGatePanel(harness, 'conflict');
    assert.deepEqual(await page.locator('.patch .grow').allInnerTexts(), [
      ...['a b/ü.txt (new)', 'blob.bin (new)', 'empty (new)', 'rule.md (new)', 'src/cents.ts (deleted)', 'z.txt (new)'],
    ]);
    await page.getByText('Not all of it is shown').waitFor();
    await page.button('Open in Diff Editor').click();
    assert.deepEqual(await waitUntil(() => harness.recordedCalls[0], 'the diff'), [
      'showChanges',
      { runId: 'conflict', diff },
    ]);
  });
});
