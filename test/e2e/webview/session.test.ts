import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { fromHostSchema } from '../../../src/webview/protocol/messages';
import { createTempDir } from '../../support/temp';
import { createPanelHarness } from './harness';

async function startSession(harness, target) {
  const posted = [];
  const session = harness.session(target, (message) => posted.push(fromHostSchema.parse(message)));
  const sendIntent = async (intent) => (await session.receive({ id: 1, intent }), posted.at(-1).error);
  await sendIntent({ type: 'ready' });
  return { session, posted, sendIntent };
}

describe("a panel's host", () => {
  it('ignores a message that violates the protocol', async () => {
    const harness = await createPanelHarness();
    const { session } = await startSession(harness, { panel: 'gate', runId: 'plan' });
    const intents = [
      { type: 'approve', note: '' },
      { type: 'control', control: 'openConfiguration' },
      { type: 'open-link', url: 'command:workbench.action.quit' },
      { type: 'open-link', url: 'file:///notes.txt' },
      { type: 'show', what: 'run', runId: '../02-01' },
      { type: 'rewind', iteration: -1 },
      { type: 'note', text: ' ' },
    ];
    for (const message of [null, 'approve', ...intents.map((intent) => ({ id: 2, intent }))])
      await session.receive(message);
    assert.deepEqual(harness.recordedCalls, []);
  });

  it('accepts an answer only from the Gate panel', async () => {
    const harness = await createPanelHarness();
    const { sendIntent } = await startSession(harness, { panel: 'artifacts', runId: 'plan' });
    assert.match(await sendIntent({ type: 'approve', revision: 'one', note: '' }), /its own panel/);
    assert.deepEqual(harness.recordedCalls, []);
  });

  it('accepts no answer while a file in the worktree has unsaved edits', async () => {
    const harness = await createPanelHarness();
    const { sendIntent } = await startSession(harness, { panel: 'gate', runId: 'conflict' });
    const sendApproval = () => sendIntent({ type: 'approve', revision: 'one', note: '' });
    harness.unsaved.push(path.join(createTempDir(), 'elsewhere.ts'), path.join(harness.root, 'src/total.ts'));
    assert.match(await sendApproval(), /^total\.ts has unsaved edits/);
    assert.deepEqual(harness.recordedCalls, []);
    harness.unsaved.pop();
    await sendApproval();
    assert.equal(harness.recordedCalls[0][1].type, 'approve');
  });

  it('neither opens nor shows a file outside the project', async () => {
    const harness = await createPanelHarness();
    const outsidePath = path.join(createTempDir({ 'other.md': '# Other' }), 'other.md');
    const link = '.claude/PRPs/plans/link.plan.md';
    fs.symlinkSync(outsidePath, path.join(harness.root, link));
    const { sendIntent, posted } = await startSession(harness, { panel: 'artifacts', paths: [link] });
    assert.deepEqual(posted[0].view.unreadable, [link]);
    for (const file of [outsidePath, path.relative(harness.root, outsidePath), link]) {
      assert.match(await sendIntent({ type: 'open-file', path: file }), /outside the project/);
    }
    assert.deepEqual(harness.recordedCalls, []);
  });

  it('sends a view only when it changes, and defers revealing an iteration until the next page is ready', async () => {
    const harness = await createPanelHarness();
    const { session, posted, sendIntent } = await startSession(harness, { panel: 'run', runId: '02-01' });
    const countViews = () => posted.filter(({ type }) => type === 'view').length;
    await session.refresh();
    assert.equal(countViews(), 1);
    const refreshes = ['a', 'b', 'c'].map(
      (text) => (harness.runs['02-01'].add({ type: 'steered', text }), session.refresh()),
    );
    await Promise.all(refreshes);
    assert.equal(countViews(), 2);
    const listReveals = () => posted.filter(({ type }) => type === 'reveal');
    session.markPageUnloaded();
    session.reveal(2);
    await session.refresh();
    assert.deepEqual(listReveals(), []);
    await sendIntent({ type: 'ready' });
    assert.deepEqual([countViews(), listReveals()], [3, [{ type: 'reveal', iteration: 2 }]]);
  });

  it('distinguishes a retry from its failed attempt, and says whether a running run will be merged', async () => {
    const harness = await createPanelHarness();
    harness.takeRunnerLock();
    const run = harness.runs.checkpoint;
    const readView = async (panel) => (await startSession(harness, { panel, runId: 'checkpoint' })).posted[0].view;
    run.begin(0).end('failed', 'It failed.').begin(0).state('running');
    assert.equal((await readView('run')).tasks[0].reason, 'Previous attempt: It failed.');
    const expectedSummaries = { no: /until you merge/, 'when-done': /when it is done/, now: /^Merging into main/ };
    for (const [mode, expected] of Object.entries(expectedSummaries)) {
      run.add({ type: 'merge-wanted', wanted: mode, allowUnverified: false });
      assert.match((await readView('review')).mergeSummary, expected);
    }
  });

  it('keeps a gate answerable when its commits are missing', async () => {
    const harness = await createPanelHarness();
    harness.runs.conflict.gate({ kind: 'conflict', title: 'Lost', diff: { from: 'a'.repeat(40), to: 'b'.repeat(40) } });
    const { posted } = await startSession(harness, { panel: 'gate', runId: 'conflict' });
    assert.deepEqual(posted[0].view.gate.patch, { text: '', isTruncated: true });
  });
});
