// The scenarios of release 0.2.0: a selection of those of 0.1.0, and the states that 0.2.0 added.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { layout } from '../../../src/runs/journal/layout';
import { buildPlanFile, CHECKPOINT } from '../../support/project';
import { waitUntil } from '../../support/temp';
import {
  assertMerged,
  countMergeCommits,
  finishRun,
  listRoadmapCheckboxes,
  listWorkFilesOnBranch,
  undoMergeAndClean,
} from './finish';
import { buildHaltSetUp, buildScenarios, killRunnerAtFlag, runToCompletion, SCENARIOS } from './scenarios';

/** Every stop point of 0.1.0, in one kind unless the kinds store different data. */
const SELECTED_NAMES = [
  'phase-generated',
  'plan-checkpoint-gate',
  'plan-held-gate',
  'plan-permission-gate',
  'plan-conflict-gate',
  'phase-conflict-gate-between-plans',
  'phase-verification-gate',
  'prp-plan-gate',
  'prp-pr-gate',
  'plan-stuck',
  'phase-paused',
  'plan-killed-in-agent',
  'prp-killed-in-agent',
  'plan-killed-before-verdict',
  'phase-killed-in-integration',
  'plan-killed-in-merge',
  'phase-killed-as-branch-moved',
  'prp-done',
  'phase-merged',
];

const ROADMAP = `# Roadmap: Shop

- [ ] **Phase 1: Api** - first
- [ ] **Phase 2: Api** - second

### Phase 1: Api
**Goal**: Goal 1
**Depends on**: Nothing

Plans:
- [ ] 01-01-PLAN.md

### Phase 2: Api
**Goal**: Goal 2
**Depends on**: Phase 1

Plans:
- [ ] 02-01-PLAN.md
`;
const FILES_WITHOUT_SECOND_PLAN = { '.planning/ROADMAP.md': ROADMAP, ...buildPlanFile('01-01') };
const MILESTONE_FILES = { ...FILES_WITHOUT_SECOND_PLAN, ...buildPlanFile('02-01', { tasks: 2 }) };
const FILES_WITH_CHECKPOINTS = {
  ...MILESTONE_FILES,
  ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
  ...buildPlanFile('02-01', { tasks: [{}, {}, CHECKPOINT] }),
};
const INVALID_CHECK_TASKS = [1, 2].map((number) => ({
  verify: `<automated>ls --no-such-flag 02-01-${number}.txt</automated>`,
}));
/** The harness's agent creates the file that a repair's prompt names in this form. */
const ISSUE_NOTE = 'Create fix-issue.txt';
const SQUASH_FLAGS = ['--strategy', 'squash'];

const listItemStates = ({ review }) => review.map(({ state }) => state);

/** Passes the first review item, and returns the command that reports an issue on the second. */
async function passFirstItem(project, start) {
  const { id, review } = (await project.expect(3, ...start)).run;
  await project.runCli('approve', id, '--item', review[0].id);
  return ['reject', id, '--item', review[1].id, '--note', ISSUE_NOTE];
}

/** `storedStates` are the states in which the release left the review items. */
const buildReviewFinish = (storedStates) => async (context) => {
  const { project, scenario, root } = context;
  assert.deepEqual(listItemStates(root), storedStates);
  if (root.state === 'interrupted') await project.expect(3, 'resume', root.id);
  await project.expect(3, 'merge', root.id);
  assert.deepEqual(listWorkFilesOnBranch(project, 'main'), []);

  const { review } = await project.getStatus(root.id);
  for (const { id } of review.filter(({ state }) => state === 'open'))
    await project.runCli('approve', root.id, '--item', id);
  await finishRun({ ...context, scenario: { ...scenario, next: ['merge'] } });
  assert.deepEqual(listItemStates(await project.getStatus(root.id)), ['passed', 'passed']);
  for (const phase of ['01', '02'])
    assert.match(
      project.git('show', `main:.planning/phases/${phase}-api/${phase}-UAT.md`),
      /status: complete[^]*result: pass/,
    );
  const summary = project.read('.planning/phases/02-api/02-01-SUMMARY.md');
  assert.match(summary, /^duration: \w+[^]*02-01-1\.txt[^]*## Next Phase Readiness\n\n- Passed in review: .*\n\n##/m);
  assert.doesNotMatch(summary, /deferred|needs review/i);
};

/** Merges phase 1 while phase 2 is stuck, and returns the id of the partial merge. */
async function createPartialMerge(project, start) {
  await buildHaltSetUp(1, 'give-up')(project, start);
  return (await project.expect(0, 'merge', 'milestone')).run.id;
}

const findPartialMerge = ({ root, storedRuns }) => storedRuns.find(({ id, parent }) => !parent && id !== root.id);

async function finishAfterPartialMerge(context) {
  const { project } = context;
  assert.equal((await project.getStatus(findPartialMerge(context).id)).state, 'merged');
  assert.deepEqual(listWorkFilesOnBranch(project, 'main'), ['01-01-1.txt']);
  assert.deepEqual(listRoadmapCheckboxes(project), ['[x] Phase 1', '[ ] Phase 2', '[x] 01-01', '[ ] 02-01']);
  await finishRun(context);
}

async function finishAfterUndonePartialMerge(context) {
  const { project, root } = context;
  const { id, state } = findPartialMerge(context);
  assert.deepEqual([state, listWorkFilesOnBranch(project, 'main')], ['done', []]);
  const { error, run } = await project.expect(1, 'resume', root.id);
  assert.match(error?.message ?? run.reason, new RegExp(id));
  assert.deepEqual(project.listAgentCalls(), []);
  await project.expect(0, 'merge', id);
  await finishAfterPartialMerge(context);
}

const runAndMerge = async (project, start, ...flags) =>
  (await project.expect(0, 'merge', await runToCompletion(project, start), ...flags)).run.id;

async function finishSkippedPlan(context) {
  const { project, scenario, root } = context;
  assert.match(root.reason, /02-02 skipped/);
  await project.expect(0, 'resume', '02-02');
  await finishRun({ ...context, scenario: { ...scenario, next: ['merge'] } });
}

const readPhaseFiles = (project) => {
  const directory = path.join(project.dir, '.planning/phases/02-api');
  return Object.fromEntries(fs.readdirSync(directory).map((file) => [file, project.read(file, directory)]));
};

async function undoIgnoredPlanningMerge(context) {
  const { project, root } = context;
  const storedFiles = fs.readdirSync(layout.getRunDirectory(project.state, root.id));
  assert.deepEqual(
    storedFiles.filter((file) => file.startsWith('home-')),
    ['home-planning.json', 'home-ticks.json'],
  );
  const mergedFiles = readPhaseFiles(project);
  assert.deepEqual(Object.keys(mergedFiles), [
    '02-01-PLAN.md',
    '02-01-SUMMARY.md',
    '02-02-PLAN.md',
    '02-02-SUMMARY.md',
    '02-VERIFICATION.md',
  ]);
  await undoMergeAndClean(context);
  assert.deepEqual(readPhaseFiles(project), mergedFiles);
  assert.equal(project.git('ls-tree', 'main', '.planning'), '');
}

/** Polls the pull request until a round has left the run idle with `predicate` true of its `pullRequestStatus`. */
const pollPullRequestUntil = (project, id, predicate, description) =>
  waitUntil(async () => {
    const { run } = await project.expect(0, 'pr', id);
    return run.state === 'done' && predicate(run.pullRequestStatus);
  }, description);

async function requestRepair(project, github, id, file) {
  const threadCount = github.lineComments.filter(({ root }) => !root).length + 1;
  github.addLineComment(github.pulls[0].number, 'maintainer', `Create ${file}`);
  const isAnswered = ({ threads }) => threads.filter(({ state }) => state === 'answered').length === threadCount;
  await pollPullRequestUntil(project, id, isAnswered, `the reply to the request for ${file}`);
}

async function followPullRequest(project, start, github) {
  const { id, branch } = (await project.expect(0, ...start, '--pr')).run;
  github.addCheck(branch, 'test', 'failure', { summary: 'Expected 2' });
  await requestRepair(project, github, id, 'fix-first.txt');
  // The runner keeps polling until the machine is shut down.
  await waitUntil(() => project.killRunner('SIGTERM'), 'the runner');
}

async function mergeOnGitHub({ project, github, scenario, root }) {
  assert.equal(github.pulls.length, 1);
  github.squashAndMerge(github.pulls[0].number);
  await project.expect(0, 'pr', root.id);
  await project.waitUntilState(root.id, 'merged');
  project.git('pull', '-q', '--ff-only', 'origin', 'main');
  await assertMerged(project, scenario);
}

async function finishFollowedPullRequest(context) {
  const { project, github, root } = context;
  assert.deepEqual(
    root.pullRequestStatus.threads.map(({ state }) => state),
    ['answered'],
  );
  await project.expect(1, 'merge', root.id);
  await requestRepair(project, github, root.id, 'fix-second.txt');
  assert.doesNotMatch(project.listAgentCalls()[0].prompt, /Create fix-first/);
  assert.deepEqual(
    github.lineComments.map(({ login }) => login),
    ['maintainer', 'runner-account', 'maintainer', 'runner-account'],
  );
  await mergeOnGitHub(context);
  assert.deepEqual(listRoadmapCheckboxes(project), ['[x] 02-01']);
}

/** 0.2.0 did not follow a PRP run's pull request by default. Later releases do, so a failed check gets one repair. */
async function finishUnfollowedPullRequest(context) {
  const { project, github, root } = context;
  assert.deepEqual([Boolean(root.pullRequest), root.pullRequestStatus], [true, null]);
  const listCommentHeadings = () => github.comments.map(({ body }) => body.split('\n')[0]);
  const storedHeadings = listCommentHeadings();
  github.addCheck(root.branch, 'test', 'failure');
  await project.expect(0, 'pr', root.id);
  await mergeOnGitHub(context);
  assert.deepEqual(listCommentHeadings(), storedHeadings, 'no comment is posted twice');
}

/**
 * In addition to the fields in scenarios.ts:
 *
 * - `files`: more files for the initial commit
 * - `usesGitHub`: whether the project has a remote and a fake GitHub
 * - `finish({ project, github, scenario, root, storedRuns })`: replaces `finishRun` or `undoMergeAndClean`
 * - `assertUndone(project)`, `mergeFlags`: the assertions after an undo, and the flags of the merge that follows it
 * - `runCount`, `featCommitCount`, `mergeCommitCount`: the expected final counts, where they differ from the kind's
 */
const STOP_POINTS = {
  'planning-gate': {
    kinds: ['milestone'],
    files: FILES_WITHOUT_SECOND_PLAN,
    prepare: buildHaltSetUp(3),
    gate: 'plan',
    agents: ['task', 'task', 'verify'],
  },
  'open-review-items': {
    kinds: ['milestone'],
    files: FILES_WITH_CHECKPOINTS,
    prepare: buildHaltSetUp(3),
    finish: buildReviewFinish(['open', 'open']),
  },
  'reported-issue': {
    kinds: ['milestone'],
    files: FILES_WITH_CHECKPOINTS,
    prepare: async (project, start) => killRunnerAtFlag(project, 'hold-repair', await passFirstItem(project, start)),
    state: 'interrupted',
    finish: buildReviewFinish(['passed', 'issue']),
    agents: ['repair'],
    has: { 'fix-issue.txt': 'fixed\n' },
  },
  'repaired-issue': {
    kinds: ['milestone'],
    files: FILES_WITH_CHECKPOINTS,
    prepare: async (project, start) => project.expect(3, ...(await passFirstItem(project, start))),
    finish: buildReviewFinish(['passed', 'open']),
    has: { 'fix-issue.txt': 'fixed\n' },
  },
  'killed-in-phase': {
    kinds: ['milestone'],
    files: MILESTONE_FILES,
    prepare: (project, start) => killRunnerAtFlag(project, 'hold-agent', start),
    state: 'interrupted',
    agents: ['task', 'verify'],
    has: { 'half.txt': 'half done\n' },
  },
  'partial-merge': {
    kinds: ['milestone'],
    files: MILESTONE_FILES,
    prepare: createPartialMerge,
    state: 'stuck',
    finish: finishAfterPartialMerge,
    agents: ['task', 'verify'],
    runCount: 6,
    mergeCommitCount: 2,
  },
  'partial-merge-undone': {
    kinds: ['milestone'],
    files: MILESTONE_FILES,
    prepare: async (project, start) => project.expect(0, 'undo', await createPartialMerge(project, start)),
    state: 'stuck',
    finish: finishAfterUndonePartialMerge,
    agents: ['task', 'verify'],
    runCount: 6,
    // The reverted merge stays in the history.
    mergeCommitCount: 3,
  },
  'merge-undone': {
    kinds: ['plan'],
    prepare: async (project, start) => project.expect(0, 'undo', await runAndMerge(project, start)),
    state: 'done',
    next: ['merge'],
    mergeCommitCount: 2,
  },
  'squash-merged': {
    kinds: ['plan'],
    prepare: (project, start) => runAndMerge(project, start, ...SQUASH_FLAGS),
    state: 'merged',
    async finish(context) {
      await undoMergeAndClean(context);
      assert.equal(countMergeCommits(context.project), 0);
    },
    mergeFlags: SQUASH_FLAGS,
    // One for the reverted squash commit, and one for the new one.
    featCommitCount: 2,
  },
  'skipped-plan': {
    kinds: ['phase'],
    async prepare(project, start) {
      await buildHaltSetUp(1, 'give-up')(project, start);
      await project.expect(0, 'skip', '02-02');
    },
    state: 'done',
    finish: finishSkippedPlan,
    agents: ['task', 'verify'],
  },
  'check-gate': {
    kinds: ['plan'],
    files: buildPlanFile('02-01', { tasks: INVALID_CHECK_TASKS }),
    prepare: buildHaltSetUp(3),
    gate: 'check',
    agents: ['task'],
  },
  'ignored-planning-merged': {
    kinds: ['phase'],
    files: { '.gitignore': '.planning/\n' },
    prepare: (project, start) => runAndMerge(project, start),
    state: 'merged',
    finish: undoIgnoredPlanningMerge,
    assertUndone(project) {
      assert.deepEqual(listRoadmapCheckboxes(project), ['[ ] 02-01', '[ ] 02-02']);
      assert.deepEqual(Object.keys(readPhaseFiles(project)), ['02-01-PLAN.md', '02-02-PLAN.md']);
    },
  },
  'followed-pull-request': {
    kinds: ['plan'],
    usesGitHub: true,
    files: { '.planning/ROADMAP.md': '- [ ] 02-01: first\n' },
    prepare: followPullRequest,
    state: 'done',
    finish: finishFollowedPullRequest,
    agents: ['repair'],
    has: { 'fix-first.txt': 'fixed\n', 'fix-second.txt': 'fixed\n' },
    featCommitCount: 0,
  },
  'unfollowed-pull-request': {
    kinds: ['prp'],
    usesGitHub: true,
    start: ['prp', '7'],
    prepare: runToCompletion,
    state: 'done',
    finish: finishUnfollowedPullRequest,
    agents: ['repair'],
    has: { 'shared.txt': 'both\n' },
    featCommitCount: 0,
  },
};

export const SCENARIOS_0_2_0 = [
  ...SELECTED_NAMES.map((selectedName) => SCENARIOS.find(({ name }) => name === selectedName)),
  ...buildScenarios(STOP_POINTS),
];
