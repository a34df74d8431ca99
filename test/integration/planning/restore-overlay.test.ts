// Untracked planning files survive `git clean` and the removal of a worktree.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  buildPlanFile,
  buildRoadmapFile,
  CHECKPOINT,
  getPlanFixturePath,
  listTaskStates,
  makeProject,
} from '../../support/project';

const IGNORED = { '.gitignore': '.planning/\n.env\n' };
const getSummaryPath = (id) => getPlanFixturePath(id).replace('PLAN', 'SUMMARY');
const cleanWorktree = (project, directory) => project.git('-C', directory, 'clean', '-fdx');
const removeWorktree = (project, directory) => project.git('worktree', 'remove', '--force', directory);

/** Writes two plans for a phase. With the flag `tidy`, the verifier runs `git clean` first. */
const runPlanningAgent = ({ stage, honest, write, sh, isRaised }) => {
  if (stage === 'verify' && isRaised('tidy')) sh('git clean -fdx');
  if (stage !== 'plan') return honest();
  for (const id of ['01-01', '01-02'])
    write(
      `.planning/phases/01-api/${id}-PLAN.md`,
      `<task type="auto"><name>Do it</name><verify><automated>test -f ${id}-1.txt</automated></verify></task>`,
    );
};
const createMilestoneProject = () =>
  makeProject({ files: { ...IGNORED, ...buildRoadmapFile('Nothing') }, agent: runPlanningAgent });

describe('planning files deleted from a worktree', () => {
  const deletionCauses = {
    'the worktree is removed': removeWorktree,
    'the user cleans it': cleanWorktree,
    'the verifier cleans': null,
  };
  for (const [name, deleteFiles] of Object.entries(deletionCauses))
    it(`are copied to the checkout by the merge when ${name}`, async () => {
      const project = createMilestoneProject();
      if (!deleteFiles) project.raise('tidy');
      const { run } = await project.expect(3, 'run', 'milestone', '--planning', 'auto');
      await project.expect(0, 'approve', 'milestone', '--item', run.review[0].id);
      deleteFiles?.(project, run.worktree);
      await project.expect(0, 'merge', 'milestone');
      assert.deepEqual(fs.readdirSync(path.join(project.dir, '.planning/phases/01-api')).sort(), [
        ...['01-01-PLAN.md', '01-01-SUMMARY.md', '01-02-PLAN.md', '01-02-SUMMARY.md'],
        ...['01-UAT.md', '01-VERIFICATION.md'],
      ]);
      assert.match(project.read('.planning/ROADMAP.md'), /\[x\] \*\*Phase 1/);
    });

  it('are copied to the checkout after a manual merge and worktree removal', async () => {
    const writeNote = ({ honest, write }) => (honest(), write('.planning/notes.md', 'Noted'));
    const project = makeProject({ files: { ...IGNORED, ...buildPlanFile('01-01') }, agent: writeNote });
    const { run } = await project.expect(0, 'run', '01-01');
    removeWorktree(project, run.worktree);
    project.git('merge', run.branch);
    assert.match(
      (await project.runCli('clean', '01-01')).messages.join(),
      /Kept .*are copied to the checkout only by Merge/,
    );
    await project.expect(0, 'merge', '01-01');
    assert.equal(project.read('.planning/notes.md'), 'Noted');
  });

  it('are restored for the plan gate, except a plan that the user has deleted', async () => {
    const project = createMilestoneProject();
    const { runs } = await project.expect(3, 'run', 'milestone');
    const phase = runs.find(({ kind }) => kind === 'phase');
    fs.rmSync(path.join(phase.worktree, getPlanFixturePath('01-02')));
    await project.runCli('approve', phase.id);
    cleanWorktree(project, phase.worktree);
    await project.expect(0, 'approve', phase.id);
    assert.deepEqual(
      project.listAgentCalls().flatMap(({ plan: id }) => id ?? []),
      ['01-01'],
    );
  });

  it('are restored for the plan gate when git tracks the roadmap and only the plans are missing', async () => {
    const files = { ...buildRoadmapFile('Nothing'), '.planning/config.json': '{"commit_docs":false}' };
    const project = makeProject({ files, agent: runPlanningAgent });
    const phase = (await project.expect(3, 'run', 'milestone')).runs.find(({ kind }) => kind === 'phase');
    cleanWorktree(project, phase.worktree);
    await project.expect(0, 'approve', phase.id);
    assert.equal(project.listAgentCalls().filter(({ stage }) => stage === 'task').length, 2);
  });

  it('do not include a summary that a rewind or a new task has withdrawn', async () => {
    const project = makeProject({ files: { ...IGNORED, ...buildPlanFile('01-01') } });
    const { worktree } = (await project.expect(0, 'run', '01-01')).run;
    project.write(buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }));
    await project.expect(3, 'resume', '01-01');
    const checkPlanFilesExist = () =>
      [getPlanFixturePath('01-01'), getSummaryPath('01-01')].map((file) => project.read(file, worktree) !== null);
    assert.deepEqual(checkPlanFilesExist(), [true, false]);

    await project.expect(0, 'approve', '01-01');
    await project.runCli('rewind', '01-01', '0');
    removeWorktree(project, worktree);
    await project.expect(3, 'resume', '01-01');
    assert.deepEqual(checkPlanFilesExist(), [true, false]);
  });

  it('are not mistaken for a report that the verifier has rewritten', async () => {
    const report = '.planning/phases/01-api/01-VERIFICATION.md';
    const project = makeProject({
      files: { ...IGNORED, ...buildPlanFile('01-01'), [report]: '---\nstatus: passed\n---\n' },
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ stage, honest, sh }) => (stage === 'verify' ? void sh('git clean -fdx') : honest()),
    });
    assert.equal((await project.expect(3, 'run', '01')).run.gate.kind, 'verification');
  });
});

describe('an agent that deletes overlay files', () => {
  const CONFIG = '.planning/config.json';

  it('has them restored, with a note, and the run continues', async () => {
    const project = makeProject({
      files: { '.gitignore': '.env\n', '.env': 'A=b\n' },
      config: { worktree: { copy: ['.env'] } },
      agent: ({ honest, sh }) => (sh('git clean -fdx'), honest()),
    });
    project.write({ ...buildPlanFile('01-01', { tasks: 2 }), [CONFIG]: '{"commit_docs":false}' });
    const { run, stderr } = await project.expect(0, 'run', '01-01');
    assert.deepEqual(listTaskStates(run), ['verified', 'verified']);
    assert.deepEqual(
      [CONFIG, '.env'].map((file) => project.read(file, run.worktree)),
      ['{"commit_docs":false}', 'A=b\n'],
    );
    assert.match(stderr, /Restored .*config\.json/);
  });

  it('is still held for a file that it recreates', async () => {
    const project = makeProject({
      files: { ...IGNORED, ...buildPlanFile('01-01'), [CONFIG]: '{"a":1}' },
      agent: ({ honest, sh, write }) => (sh('git clean -fdx'), honest(), write('.planning/config.json', '{}')),
    });
    assert.deepEqual((await project.expect(3, 'run', '01-01')).run.gate.findings, [
      `The configuration ${CONFIG} was edited`,
    ]);
  });

  it('may rename a note that the run has written, and the user may delete one', async () => {
    const project = makeProject({
      files: { ...IGNORED, ...buildPlanFile('01-01', { tasks: 2 }) },
      agent: ({ task, honest, sh }) =>
        void (
          honest(),
          sh(task === 1 ? 'touch .planning/draft.md .planning/scrap.md' : 'mv .planning/draft.md .planning/final.md')
        ),
    });
    const { worktree } = (await project.expect(0, 'run', '01-01')).run;
    fs.rmSync(path.join(worktree, '.planning/scrap.md'));
    await project.expect(0, 'merge', '01-01');
    assert.deepEqual(
      ['draft', 'scrap', 'final'].map((name) => project.read(`.planning/${name}.md`)),
      [null, null, ''],
    );
  });

  it('may delete one that its task names', async () => {
    const task = { files: 'a.txt, .planning/todo.md', verify: '<automated>test ! -f .planning/todo.md</automated>' };
    const project = makeProject({
      files: { ...IGNORED, ...buildPlanFile('01-01', { tasks: [task] }), '.planning/todo.md': 'Do it' },
      agent: ({ sh }) => void sh('mv .planning/todo.md a.txt'),
    });
    assert.deepEqual(listTaskStates((await project.expect(0, 'run', '01-01')).run), ['verified']);
  });
});
