import assert from 'node:assert/strict';
import { detectAppCommand } from '../../../src/config/components/app-command';
import { readAttachments } from '../../../src/editor/panels/attachments';
import { summarizeReview } from '../../../src/editor/panels/graph-review';
import { coalesceCalls } from '../../../src/editor/state/coalesce';
import { createLineMapper } from '../../../src/editor/state/line-mapping';
import { listReviewWarnings, listWorkWarnings } from '../../../src/editor/state/merge-warnings';
import { listRunOffers } from '../../../src/editor/state/offers';
import { listAnnotations } from '../../../src/editor/state/review-annotations';
import { getCriterionRevision } from '../../../src/runs/model/criteria';
import { createReviewStore } from '../../support/review-store';
import { createTempDir, writeFiles } from '../../support/temp';
import { buildAttemptEvents, buildStateEvent, createProjectState } from './fixture';

const FINISHED = [...buildAttemptEvents(0, 'verified'), ...buildAttemptEvents(1, 'verified'), buildStateEvent('done')];

describe('the review in the editor', () => {
  it('offers Request Changes and Run App for finished work, and Edit Plan for a stuck plan', () => {
    const listOffers = (events) => {
      const project = createProjectState({ '02-01': events });
      return listRunOffers(project, project.runs[0]).filter((offer) => /editPlan|requestChanges|runApp/.test(offer));
    };
    assert.deepEqual(listOffers(FINISHED), ['requestChanges', 'runApp']);
    assert.deepEqual(listOffers([buildStateEvent('stuck')]), ['editPlan']);
    assert.deepEqual(listOffers([buildStateEvent('running')]), []);
  });

  it("lists each of Merge's warnings once, and shortens a long list", async () => {
    const criteria = [1, 2, 3, 4, 5, 6].map((number) => ({
      text: `C${number}`,
      status: 'unmet',
      evidence: '',
      tests: [],
    }));
    const raiseItem = (title, revision) => ({
      type: 'item-raised',
      item: { kind: 'finding', title, revision, reason: '' },
    });
    const items = [raiseItem('Not met: C1', getCriterionRevision('C1')), raiseItem('Leaks a token', 'r')];
    const project = createProjectState({
      '02-01': [...FINISHED, { type: 'criteria', criteria, warnings: [] }, ...items],
    });
    const [[run], store] = [project.runs, createReviewStore()];
    await store.addDraft(run, { uri: 'u', path: 'a.js', line: 3, body: 'Rename it' });
    assert.deepEqual(
      [...listWorkWarnings(project, run, store, null), ...listReviewWarnings(project, run)],
      [
        '6 of 6 criteria are not met.\n• C1\n• C2\n• C3\n• C4\n• C5\nand 1 more',
        '1 draft comment not submitted. Request Changes submits drafts.\n• a.js:3: Rename it',
        '1 thing not checked:\n• 02-01: Leaks a token',
      ],
    );
  });

  it('renders once for all calls that precede a render, and once more for those during it', async () => {
    let renderCount = 0;
    let laterCalls;
    const render = coalesceCalls(async () => {
      if (++renderCount === 1) laterCalls = Promise.all([render(), render()]);
    });
    await Promise.all([render(), render(), render()]);
    await laterCalls;
    assert.equal(renderCount, 2);
  });

  it('maps a line to another version of its file', () => {
    const mapLines = (toText) => [1, 2, 3, 4].map(createLineMapper('a\nb\nc\nd', toText));
    assert.deepEqual(mapLines('new\r\na\r\nb\r\nc\r\nd'), [2, 3, 4, 5]);
    assert.deepEqual(mapLines('a\nB\nC\nd'), [1, 2, 3, 4]);
    assert.deepEqual(mapLines('a\nd'), [1, 2, 2, 2]);
    assert.deepEqual(mapLines('a'), [1, 1, 1, 1]);
  });

  it('stores drafts and viewed files per run, across instances', async () => {
    const storage = new Map();
    const [run, laterRun] = ['1', '2'].map((createdAt) => ({ id: '02-01', createdAt }));
    const store = createReviewStore(storage);
    for (const body of ['first', 'second']) await store.addDraft(run, { uri: 'u', path: 'a.js', line: 1, body });
    await store.setViewedBlob(run, '__proto__', 'blob');
    await store.removeDrafts(run, [store.listDrafts(run)[0].id]);

    const reloaded = createReviewStore(storage);
    assert.deepEqual(
      reloaded.listDrafts(run).map(({ body }) => body),
      ['second'],
    );
    assert.deepEqual([...reloaded.getViewedFiles(run)], [['__proto__', 'blob']]);
    assert.deepEqual(reloaded.listDrafts(laterRun), []);
  });

  it("pairs each submitted comment with the agent's reply", () => {
    const comments = [1, 2].map((line) => ({ path: 'a.js', line, body: `Comment ${line}`, excerpt: '' }));
    const project = createProjectState({
      '02-01': [
        ...FINISHED,
        { type: 'changes-requested', note: '', comments },
        { type: 'changes-answered', number: 1, outcome: '', replies: ['Reply 1', 'Reply 2'] },
      ],
    });
    assert.deepEqual(
      listAnnotations([project.run('02-01')]).map(({ line, comments }) => [line, ...comments.map(({ body }) => body)]),
      [
        [1, 'Comment 1', 'Reply 1'],
        [2, 'Comment 2', 'Reply 2'],
      ],
    );
  });

  it("gives a graph the failing checks of its run's pull request", () => {
    const checks = [
      { name: 'lint', state: 'failed', url: '' },
      { name: 'test', state: 'passed', url: '' },
    ];
    const status = { state: 'open', head: 'a', base: 'main', conflicts: false, checks, threads: [] };
    const project = createProjectState({ '02-01': [...FINISHED, { type: 'pr-seen', status }] });
    assert.deepEqual(summarizeReview(project, project.runs[0]), { openItemCount: 0, failingChecks: ['lint'] });
  });

  it('previews images and text, and reads nothing outside the state directory', () => {
    const directory = createTempDir();
    writeFiles(directory, { 'state/a.png': 'png', 'state/a.html': '<b>', 'state/a.bin': 'a\0\0\0b', 'other.txt': 'x' });
    const attachments = ['a.png', 'a.html', 'a.bin', '../other.txt', 'missing'].map((path) => ({ name: path, path }));
    assert.deepEqual(
      readAttachments(`${directory}/state`, attachments).map(({ imageUrl, text }) => imageUrl ?? text),
      ['data:image/png;base64,cG5n', '<b>', undefined, undefined, undefined],
    );
  });

  it('detects the command of Run App', () => {
    const buildPackage = (scripts) => JSON.stringify({ scripts });
    for (const [files, expected] of [
      [{ 'package.json': buildPackage({ start: 'node a.js', dev: 'next dev' }) }, 'npm run dev'],
      [{ 'package.json': buildPackage({ dev: 'vite' }) }, 'npm run dev -- --port "$PORT"'],
      [
        { 'package.json': buildPackage({ dev: 'vite' }), 'manage.py': '' },
        `${process.platform === 'win32' ? 'python' : 'python3'} manage.py runserver "$PORT"`,
      ],
      [{ 'manage.py': '', 'poetry.lock': '' }, 'poetry run python manage.py runserver "$PORT"'],
      [
        { 'web/package.json': buildPackage({ start: 'node a.js' }), 'web/yarn.lock': '' },
        "cd './web' && yarn run start",
      ],
      [{ Procfile: 'worker: a\r\nweb: gunicorn app\r\n' }, 'gunicorn app'],
      [{ 'package.json': buildPackage({ test: 'jest' }) }, null],
    ]) {
      const directory = createTempDir();
      writeFiles(directory, files);
      assert.equal(detectAppCommand(directory), expected);
    }
  });
});
