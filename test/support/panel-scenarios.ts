// A repository with a run in every state that the panels render. Journals and commits are real; no agent runs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Journal } from '../../src/runs/journal/journal';
import { getStateDirectory, layout } from '../../src/runs/journal/layout';
import { ARTIFACTS, PLAN, PLAN_PATH, REVIEW, REVIEW_PATH, VERIFICATION } from './panel-documents';
import { buildPlanText, buildTaskXml } from './shop';
import { writeFiles } from './temp';

export const PHASE = '.planning/phases/02-checkout';
export const getScenarioPlanPath = (id) => `${PHASE}/${id}-PLAN.md`;

const PLANS = {
  '02-01': ['Add up the cart in whole cents', []],
  '02-02': ['Apply discount codes', ['02-01']],
  '02-03': ['Work out the tax for each region, with the reduced rates for food and books', ['02-01']],
  '02-04': ['Print the receipt', ['02-01', '02-02', '02-03']],
  '02-05': ['Write the help page', []],
};
const TASKS = ['Keep prices in cents', 'Round the total once', 'Show the total in the cart'];
const TESTS = `import { total } from '../src/total';\n\nit('rounds once', () => {\n  expect(total([0.1, 0.2])).toBe(0.3);\n});\n`;

export const buildCheckResult = (command, weight, output = '', log = '') => ({
  command,
  weight,
  output,
  log,
  role: 'verify',
  durationMs: 2400,
  failures: null,
  tree: 'tree',
  outcome: weight === 'pass' ? 'passed' : 'failed',
  detail: weight === 'pass' ? 'exit code 0' : 'exit code 1',
  tests: command.includes('test') ? 14 : null,
});

export function buildRunSpec(names) {
  const taskDefaults = {
    type: 'auto',
    human: false,
    text: '',
    files: [],
    verify: [],
    sections: [],
    options: [],
    ticked: false,
  };
  const tasks = names.map((name) => ({ ...taskDefaults, name }));
  return { tasks, checklist: false, files: [], context: [], authorRoots: [], validation: null, setup: null };
}

export function initRepository(root) {
  const runGit = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8', stdio: 'pipe' }).trim();
  const commit = (files) => {
    writeFiles(root, files);
    runGit('add', '.');
    runGit('-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', 'commit', '--no-gpg-sign', '-m', 'Work');
    return runGit('rev-parse', 'HEAD');
  };
  runGit('init', '--initial-branch=main');
  return { git: runGit, commit, state: getStateDirectory(path.join(root, '.git')) };
}

export function createScenarios(root) {
  const { commit, state } = initRepository(root);
  const plans = Object.entries(PLANS).map(([id, [title, dependencies]]) => [
    getScenarioPlanPath(id),
    buildPlanText(
      title,
      TASKS.slice(0, id === '02-02' ? 1 : 3).map((name, index) => buildTaskXml(id, index, name)),
      dependencies,
    ),
  ]);
  const base = commit({ ...Object.fromEntries(plans), ...ARTIFACTS, 'test/total.test.ts': TESTS });
  const first = commit({ 'src/total.ts': 'export const total = (prices) => prices.reduce((a, b) => a + b, 0);\n' });
  const second = commit({ 'test/total.test.ts': TESTS.replace('it(', 'it.skip('), 'src/cents.ts': 'export {};\n' });

  let clockMs = Date.now() - 3_600_000;
  const advanceClock = () => new Date((clockMs += 23_000)).toISOString();

  function createRun(id, created, tasks = TASKS) {
    const journal = new Journal(layout.getJournalPath(state, id));
    const builder = {
      add: (...events) => (events.forEach((event) => journal.append({ ...event, at: advanceClock() })), builder),
      state: (name, reason = '') => builder.add({ type: 'state', state: name, reason }),
      begin: (index, stage = 'task') =>
        builder.add({
          type: 'iteration-started',
          stage,
          job: `${index}`,
          title: tasks[index] ?? stage,
          task: index,
          from: journal.run.head,
        }),
      end: (verdict, reason, rest) =>
        builder.add(
          {
            type: 'agent-ended',
            outcome: 'finished',
            reason: '',
            message: 'The total is now **in cents**.',
            costUsd: 0.42,
            tokens: { input: 18_000, output: 900 },
            denials: [],
            mayHaveStrayed: false,
          },
          { type: 'judged', verdict, reason, checks: [], findings: [], remarks: [], files: ['src/total.ts'], ...rest },
        ),
      appendSteps(...steps) {
        const file = layout.getActivityPath(state, id, journal.run.iteration);
        fs.mkdirSync(path.dirname(file), { recursive: true });
        fs.appendFileSync(file, steps.map(([kind, text]) => `${JSON.stringify({ kind, text, at: '' })}\n`).join(''));
        return builder;
      },
      gate: (gate) =>
        builder
          .add({
            type: 'gate-opened',
            gate: { revision: 'one', reason: 'Approving goes on. Rejecting gets another attempt.', ...gate },
          })
          .state('waiting', gate.title),
    };
    return builder.add(
      {
        type: 'created',
        id,
        kind: 'plan',
        title: id,
        worktree: root,
        branch: `ralph/${id}`,
        request: '',
        origin: { checkout: root, branch: 'main', subfolder: '' },
        plan: created.kind
          ? null
          : { path: getScenarioPlanPath(id), id, phase: '02', number: id, folder: PHASE, summaryPath: '' },
        phase: null,
        issue: null,
        ...created,
      },
      { type: 'specified', spec: buildRunSpec(tasks) },
      { type: 'generated', base, overlay: { allPlanning: false, files: [] } },
      { type: 'started', maxIterations: 50, freshAttempts: true },
    );
  }
  const createPlanRun = (id) =>
    createRun(id, {
      title: PLANS[id][0],
      plan: { path: getScenarioPlanPath(id), id, phase: '02', number: id.slice(3), folder: PHASE, summaryPath: '' },
    });
  const createIssueRun = (id, number) =>
    createRun(
      id,
      {
        kind: 'prp',
        title: 'The total is a cent off',
        issue: { number, title: '', url: `https://github.invalid/shop/issues/${number}` },
      },
      [],
    ).add(
      { type: 'artifact', kind: 'investigation', path: '.claude/PRPs/issues/issue-7.md' },
      { type: 'artifact', kind: 'plan', path: PLAN_PATH },
    );

  const failure = '  1) rounds once\n     expected 0.30000000000000004 to be 0.3\n\n  13 passing\n  1 failing';
  writeFiles(state, { 'runs/02-01/logs/check.log': `The whole output\n${failure}\n` });
  const pullRequest = { number: 12, url: 'https://github.invalid/shop/pull/12', draft: true };
  const diff = { from: first, to: second };
  const skipped = 'test/total.test.ts: the test "rounds once" is now skipped';

  const runs = {
    '02-01': createPlanRun('02-01')
      .begin(0)
      .end('verified', '2 checks passed.', {
        commit: first,
        checks: [buildCheckResult('npm test', 'pass', '14 passing'), buildCheckResult('npx tsc', 'pass')],
      })
      .add({ type: 'steered', text: 'Round half to even.' })
      .begin(1)
      .appendSteps(
        ['message', 'I will look at how the total is made.'],
        ['tool', 'Read src/total.ts'],
        ['tool', 'Run npm test'],
        ['error', 'Exit code 1'],
      )
      .end('failed', 'npm test failed: exit code 1.', {
        snapshot: second,
        checks: [buildCheckResult('npm test', 'fail', failure, 'runs/02-01/logs/check.log')],
      })
      .begin(1)
      .end('unverified', 'No check could tell.', {
        commit: second,
        remarks: ['src/cents.ts is not in the plan’s list.'],
      })
      .add({ type: 'noticed', text: 'The usage limit ended.' })
      .state('paused', 'Paused after iteration 3.'),
    '02-02': createPlanRun('02-02')
      .add({ type: 'joined', parent: 'phase' })
      .begin(0)
      .end('held', skipped, { snapshot: second, findings: [skipped] })
      .gate({ kind: 'held', title: 'Flagged: a test was weakened', findings: [skipped], diff }),
    '02-05': createPlanRun('02-05').add({ type: 'joined', parent: 'phase' }),
    phase: createRun(
      'phase',
      { kind: 'phase', title: 'Checkout', phase: { number: '02', name: 'Checkout', folder: PHASE } },
      [],
    )
      .add({ type: 'enlisted', runs: ['02-01', '02-02', '02-05'] })
      .state('waiting', '02-02 waits for you.'),
    checkpoint: createRun('checkpoint', {}).gate({
      kind: 'checkpoint',
      title: 'Checkpoint: Where does the cart live?',
      diff: { from: base, to: first },
      sections: [
        { title: 'What was built', body: 'A cart that adds up in `cents`.' },
        { title: 'How to check it', body: '1. Run `npm start`\n2. Add two items' },
      ],
      options: [
        { id: 'cookie', name: 'In a cookie', pros: 'Needs no table', cons: 'Holds 4 KB at most' },
        {
          id: 'database',
          name: 'In the database',
          pros: 'Follows the customer across devices',
          cons: 'Needs a migration',
        },
      ],
    }),
    permission: createRun('permission', {}).gate({
      kind: 'permission',
      title: 'The agent was not allowed: docker compose up',
      commands: ['docker compose up -d database'],
      rules: ['Bash(docker compose:*)'],
    }),
    conflict: createRun('conflict', {}).gate({
      kind: 'conflict',
      title: 'The merge into main needs a person',
      findings: ['src/total.ts has conflicts.'],
      diff,
    }),
    verification: createRun('verification', {}).gate({
      kind: 'verification',
      title: 'The verification of phase 02 found 1 gap',
      findings: ['The receipt shows the tax (no such line)'],
      document: { path: `${PHASE}/02-VERIFICATION.md`, text: VERIFICATION },
    }),
    plan: createIssueRun('plan', 7)
      .add({ type: 'prp-phase', phase: 'plan_gate' })
      .gate({ kind: 'plan', title: 'The plan awaits approval', document: { path: PLAN_PATH, text: PLAN } }),
    pr: createIssueRun('pr', 8)
      .add(
        { type: 'pull-request', pullRequest },
        { type: 'prp-phase', phase: 'pr_open' },
        { type: 'artifact', kind: 'review', path: REVIEW_PATH },
      )
      .gate({
        kind: 'pr',
        title: 'Pull request #12 awaits approval',
        url: pullRequest.url,
        diff,
        document: { path: REVIEW_PATH, text: REVIEW },
      }),
  };
  for (const index of [0, 1, 2]) runs['02-05'].begin(index).end('verified', '1 check passed.', { commit: first });
  runs['02-05'].state('done');
  return { root, state, runs, commit, commits: { base, first, second } };
}

/** The run that waits at each kind of gate. */
export const GATES = ['plan', 'checkpoint', '02-02', 'permission', 'conflict', 'verification', 'pr'];
