// Finishes a restored run with the current code, and asserts the final state of the repository.
import assert from 'node:assert/strict';

const listExpectedFiles = ({ kind, sideBySide }) =>
  ({
    plan: ['02-01-1.txt', '02-01-2.txt'],
    phase: ['02-01-1.txt', ...(sideBySide ? ['02-01-2.txt'] : []), '02-02-1.txt', '02-02-2.txt'],
    prp: ['greet.txt'],
    milestone: ['01-01-1.txt', '02-01-1.txt', '02-01-2.txt'],
  })[kind];
export const listWorkFilesOnBranch = (project, branch) =>
  project.git('ls-tree', '--name-only', branch).match(/^(0\d-.*|greet\.txt)$/gm) ?? [];

const RUN_COUNTS = { plan: 1, phase: 3, prp: 1, milestone: 5 };

/** Lists the roadmap's checkbox lines up to the end of the phase number or plan id, such as `[x] Phase 1`. */
export const listRoadmapCheckboxes = (project) =>
  project
    .read('.planning/ROADMAP.md')
    .replaceAll('**', '')
    .match(/\[.\] (Phase \d|\d+-\d+)/g);

export const countMergeCommits = (project) =>
  Number(project.git('rev-list', '--count', '--first-parent', '--merges', 'main'));

export async function assertMerged(project, scenario) {
  const { runs } = await project.expect(0, 'status');
  assert.deepEqual(new Set(runs.map(({ state }) => state)), new Set(['merged']));
  assert.equal(runs.length, scenario.runCount ?? RUN_COUNTS[scenario.kind]);
  for (const { state } of runs.flatMap(({ tasks }) => tasks)) assert.match(state, /^(verified|approved)$/);
  assert.deepEqual(
    [listWorkFilesOnBranch(project, 'main'), project.git('status', '--porcelain', '--', ':!ralph-worktrees.yaml')],
    [listExpectedFiles(scenario), ''],
  );
  for (const [file, text] of Object.entries(scenario.has ?? {})) assert.equal(project.read(file), text, file);
  const subjects = project.listCommitSubjects('main').filter((subject) => subject.startsWith('feat'));
  const expectedCount = scenario.featCommitCount ?? listExpectedFiles(scenario).length;
  assert.equal(subjects.length, expectedCount, `expected ${expectedCount} feat commits, not ${subjects}`);
  if (scenario.kind === 'phase')
    assert.equal(project.read('.planning/ROADMAP.md'), '- [x] 02-01: first\n- [x] 02-02: second\n');
  if (scenario.kind === 'milestone') {
    assert.deepEqual(listRoadmapCheckboxes(project), ['[x] Phase 1', '[x] Phase 2', '[x] 01-01', '[x] 02-01']);
    for (const phase of ['01', '02']) {
      const prefix = `main:.planning/phases/${phase}-api/${phase}`;
      assert.match(project.git('show', `${prefix}-VERIFICATION.md`), /status: passed/);
      assert.match(project.git('show', `${prefix}-01-SUMMARY.md`), new RegExp(`${phase}-01-1\\.txt`));
    }
  }
}

export async function finishRun({ project, github, scenario, root: { id } }) {
  const [command, ...flags] = scenario.next;
  const { run } = await project.expect(0, command, command === 'run' ? scenario.start[1] : id, ...flags);
  if (github) {
    assert.deepEqual([run.state, github.pulls.map(({ draft }) => draft)], ['done', [false]]);
    assert.deepEqual(listWorkFilesOnBranch(project, `origin/${run.branch}`), listExpectedFiles(scenario));
    const bodies = github.comments.map(({ body }) => body.split('\n')[0]);
    return assert.deepEqual(bodies, [...new Set(bodies)], 'no comment is posted twice');
  }
  if (run.state !== 'merged') await project.expect(0, 'merge', run.id);
  await assertMerged(project, scenario);
  assert.equal(countMergeCommits(project), scenario.mergeCommitCount ?? 1);
}

export async function undoMergeAndClean({ project, scenario, root: { id } }) {
  assert.equal((await project.expect(0, 'undo', id)).run.state, 'done');
  assert.deepEqual(
    [listWorkFilesOnBranch(project, 'main'), project.git('status', '--porcelain', '--', ':!ralph-worktrees.yaml')],
    [[], ''],
  );
  scenario.assertUndone?.(project);
  await project.expect(0, 'merge', id, ...(scenario.mergeFlags ?? []));
  await assertMerged(project, scenario);
  await project.expect(0, 'clean');
  assert.deepEqual(
    [project.git('worktree', 'list').split('\n').length, project.git('branch', '--format=%(refname:short)')],
    [1, 'main'],
  );
}
