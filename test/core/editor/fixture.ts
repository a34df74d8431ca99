// Projects for the views to describe: real plan files, and runs folded from real events.
import { readPlans } from '../../../src/plans/project';
import { foldEntry } from '../../../src/runs/model/fold';
import { createRunFinder, inheritMergeState } from '../../../src/runs/model/tree';
import { buildDisplayState } from '../../../src/runs/report/display-state';
import { createTempDir } from '../../support/temp';

export const PHASE = '.planning/phases/02-api';
export const getPlanPath = (id) => `${PHASE}/${id}-PLAN.md`;

export function buildPlanText(tasks: string[], dependsOn: string[] = []) {
  const buildTaskXml = (name) =>
    `<task type="auto">\n<name>${name}</name>\n<verify><automated>true</automated></verify>\n</task>\n`;
  return `---\ndepends_on: [${dependsOn}]\n---\n<objective>Build it</objective>\n<tasks>\n${tasks.map(buildTaskXml).join('')}</tasks>\n`;
}

const PLANS = {
  [getPlanPath('02-01')]: buildPlanText(['A', 'B']),
  [getPlanPath('02-02')]: buildPlanText(['C'], ['02-01']),
};

export const buildStateEvent = (name, overrides = {}) => ({ type: 'state', state: name, reason: '', ...overrides });
export const RUNNING = [{ type: 'started', maxIterations: 50, freshAttempts: false }, buildStateEvent('running')];
export const buildStartEvent = (task, stage = 'task') => ({
  type: 'iteration-started',
  stage,
  job: 'j',
  title: 'Work',
  task,
  from: 'a',
});

export function buildAttemptEvents(task, verdict, costUsd = 0.25) {
  const commitFields = ['failed', 'held'].includes(verdict) ? { snapshot: 'b' } : { commit: 'b' };
  return [
    buildStartEvent(task),
    { type: 'agent-ended', outcome: 'finished', reason: '', message: '', costUsd, tokens: null, denials: [] },
    {
      type: 'judged',
      verdict,
      reason: 'Why.',
      checks: [],
      findings: [],
      remarks: [],
      files: ['src/a.js'],
      ...commitFields,
    },
  ];
}

export function buildProvenEvents(task) {
  const [started, ended, judged] = buildAttemptEvents(task, 'verified');
  return [started, ended, { ...judged, proof: { kind: 'test', command: 'true' } }];
}

export function buildGateEvents(title = 'Look at it', overrides = {}) {
  return [
    { type: 'gate-opened', gate: { kind: 'checkpoint', revision: 'r', title, reason: '', ...overrides } },
    buildStateEvent('waiting'),
  ];
}

/** `journals` maps a plan's id, `phase`, `milestone` or `prp` to the events that follow its run's creation. */
export function createProjectState(
  journals = {},
  { files = {}, localRunId = null, manuallyChangedRunIds = [], unpulledRunIds = [] } = {},
) {
  const root = createTempDir({ ...PLANS, ...files });
  const plans = readPlans(root);
  const folded = Object.entries(journals).map(([id, events]) => {
    const plan = plans.find((candidate) => candidate.id === id) ?? null;
    const created = {
      type: 'created',
      id,
      kind: plan ? 'plan' : id,
      title: 'Build it',
      worktree: root,
      branch: id,
      plan,
      request: '',
      origin: { checkout: root, branch: 'main', subfolder: '' },
      phase: id === 'phase' ? { number: '02', name: 'Api', folder: PHASE } : null,
      milestone: id === 'milestone' ? { root: '.planning' } : null,
      issue: id === 'prp' ? { number: 7, title: 'Bug', url: '' } : null,
    };
    const [children, parent] = { milestone: [['phase']], phase: [['02-01', '02-02'], 'milestone'] }[id] ?? [
      null,
      'phase',
    ];
    const membershipEvents = [
      ...(children ? [{ type: 'enlisted', runs: children }] : []),
      ...(journals[parent] ? [{ type: 'joined', parent }] : []),
    ];
    const initialEvents = [
      created,
      { type: 'specified', spec: { tasks: plan?.tasks ?? [] } },
      { type: 'generated', base: 'a' },
    ];
    return [...initialEvents, ...membershipEvents, ...events]
      .map((event, second) => ({ ...event, at: new Date(Date.UTC(2030, 0, 1, 0, 0, second)).toISOString() }))
      .reduce(foldEntry, null);
  });
  const find = createRunFinder(folded);
  const runs = folded.map((run) => buildDisplayState(inheritMergeState(run, find), find, true));
  return {
    root,
    name: 'shop',
    plans,
    runs,
    artifacts: [],
    localRunId,
    manuallyChangedRunIds,
    unpulledRunIds,
    run: (id) => runs.find((run) => run.id === id),
  };
}

/** A tree as indented lines of label and description. */
export function formatOutline(rows, indent = '') {
  return rows.flatMap(({ label, description, children }) => [
    `${indent}${label}${description ? ` | ${description}` : ''}`,
    ...formatOutline(children?.() ?? [], `${indent}  `),
  ]);
}
