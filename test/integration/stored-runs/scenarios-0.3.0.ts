// The scenarios of release 0.3.0: the states that it added.
import assert from 'node:assert/strict';
import path from 'node:path';
import { buildPlanFile } from '../../support/project';
import { finishRun } from './finish';
import { buildHaltSetUp, buildScenarios, killRunnerAtFlag } from './scenarios';

const MERGE_FLAG = '--allow-unverified';
const [EARLIER_CHANGE, ARCHIVED_CHANGE, CHANGE] = ['archive/2026-01-01-query', 'archive/2026-03-01-query', 'query'].map(
  (directory) => `openspec/changes/${directory}/tasks.md`,
);
const QUEUED_PLANS = ['specs/001-cart/tasks.md', '.kiro/specs/search/tasks.md'];
const [OPEN_LIST, CHECKED_LIST] = [' ', 'x'].map((mark) => `## 1. Work\n\n- [${mark}] 1. T001 Write the file\n`);
const FEE_TASK = { files: 'fee.js, fee.test.js', verify: '<automated>node --test fee.test.js</automated>' };

/** Passes, but on the work of task 1 it blocks while the second task's agent is held. */
const BLOCKING_VALIDATION = `cd "$HOME/../control"
while [ -e "$OLDPWD/02-01-1.txt" ] && [ -e hold-agent ] && [ ! -e go ]; do sleep 0.02; done
`;

function writeGreeting({ isRaised, write }) {
  return isRaised('give-up') ? 'EXIT_SIGNAL: STUCK: the database is down' : write('greet.txt', 'Hello\n');
}

/** The task leaves the express fee untested. The first repair answers a comment, and the second adds that test. */
function implementFee({ stage, prompt, read, write }) {
  const writeTest = (...names) =>
    write(
      'fee.test.js',
      names
        .map(
          ([name, fee]) =>
            `require('node:test')('${name}', () => require('node:assert').equal(require('./fee').${name}, ${fee}));\n`,
        )
        .join(''),
    );
  if (stage === 'task') {
    write('fee.js', 'exports.standard = 499;\nexports.express = 1500;\n');
    return writeTest(['standard', 499]);
  }
  if (prompt.includes('1500 to 1501')) return writeTest(['standard', 499], ['express', 1500]);
  write('fee.js', `// Fees in cents.\n${read('fee.js')}`);
  return 'REPLY 1: In cents.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---';
}

async function mergeAndReuseName(project, start) {
  await project.expect(0, ...start, '--merge', MERGE_FLAG);
  project.commit({ [ARCHIVED_CHANGE]: CHECKED_LIST, [CHANGE]: `${CHECKED_LIST}- [ ] 2. Rank the results\n` });
}

async function undoArchivedChange({ project, root }) {
  const reusedPlan = project.read(CHANGE);
  await project.expect(0, 'undo', root.id);
  assert.deepEqual(
    [EARLIER_CHANGE, ARCHIVED_CHANGE, CHANGE, 'query-1.txt'].map((file) => project.read(file)),
    [CHECKED_LIST, OPEN_LIST, reusedPlan, null],
  );
}

async function mergeAndUndo(project, start) {
  await project.expect(0, 'undo', (await project.expect(0, ...start, '--merge', MERGE_FLAG)).run.id);
}

async function mergeQueueAgain({ project, root }) {
  const readFiles = () => [...QUEUED_PLANS, '001-cart-1.txt', 'search-1.txt'].map((file) => project.read(file));
  assert.deepEqual(readFiles(), [OPEN_LIST, OPEN_LIST, null, null]);
  await project.expect(0, 'merge', root.id, MERGE_FLAG);
  assert.deepEqual(readFiles(), [CHECKED_LIST, CHECKED_LIST, 'done\n', 'done\n']);
}

async function finishNewTask({ project, root }) {
  await project.expect(0, 'resume', root.id);
  assert.match(project.listAgentCalls()[0].prompt, /Greet people/);
  await project.expect(0, 'merge', root.id, MERGE_FLAG);
  assert.deepEqual([project.read('greet.txt'), project.git('ls-tree', 'main', '.ralph')], ['Hello\n', '']);
}

async function finishSpeculation(context) {
  assert.equal(context.project.git('rev-list', '--count', `main..${context.root.branch}`), '1', 'a provisional commit');
  await finishRun(context);
}

async function commentOnFee(project, start) {
  const { id } = (await project.expect(0, ...start)).run;
  const comments = [{ path: 'fee.js', line: 1, body: 'In which unit?' }];
  project.write({ 'comments.json': JSON.stringify(comments) }, project.control);
  await project.expect(0, 'reject', id, '--comments', path.join(project.control, 'comments.json'));
}

async function killSurvivingMutant({ project, root }) {
  const { changeRequests, mutation } = await project.getStatus(root.id);
  assert.deepEqual(
    [changeRequests[0].threads[0].reply, mutation.survived.map(({ line, change }) => [line, change])],
    ['In cents.', [[3, '1500 to 1501']]],
  );
  assert.deepEqual((await project.expect(0, 'add-tests', root.id)).run.mutation.survived, []);
  await project.expect(0, 'merge', root.id);
  assert.match(project.read('fee.js') + project.read('fee.test.js'), /Fees in cents[^]*'express'/);
}

/**
 * In addition to the fields in scenarios-0.2.0.ts:
 *
 * - `agent`: replaces the harness's agent
 * - `loop`: more `loop` settings
 */
const STOP_POINTS = {
  'merged-and-archived': {
    kinds: ['checklist'],
    start: ['run', 'query'],
    files: { [EARLIER_CHANGE]: CHECKED_LIST, [CHANGE]: OPEN_LIST },
    prepare: mergeAndReuseName,
    state: 'merged',
    finish: undoArchivedChange,
  },
  'queue-merge-undone': {
    kinds: ['checklist'],
    start: ['run', ...QUEUED_PLANS],
    files: Object.fromEntries(QUEUED_PLANS.map((file) => [file, OPEN_LIST])),
    prepare: mergeAndUndo,
    state: 'done',
    finish: mergeQueueAgain,
  },
  stuck: {
    kinds: ['task'],
    start: ['run', '--task', 'Greet people'],
    agent: writeGreeting,
    prepare: buildHaltSetUp(1, 'give-up'),
    state: 'stuck',
    finish: finishNewTask,
    agents: ['task'],
  },
  'killed-in-speculation': {
    kinds: ['plan'],
    files: { 'validate.sh': BLOCKING_VALIDATION },
    loop: { pipeline: true, validation: ['sh validate.sh'] },
    prepare: (project, start) => killRunnerAtFlag(project, 'hold-agent', start),
    state: 'interrupted',
    finish: finishSpeculation,
    agents: ['task'],
    has: { 'half.txt': 'half done\n' },
  },
  'mutant-and-comment': {
    kinds: ['plan'],
    files: buildPlanFile('02-01', { tasks: [FEE_TASK] }),
    loop: { mutation: 'report' },
    agent: implementFee,
    prepare: commentOnFee,
    state: 'done',
    finish: killSurvivingMutant,
    agents: ['repair'],
  },
};

export const SCENARIOS_0_3_0 = buildScenarios(STOP_POINTS);
