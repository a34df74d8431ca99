import assert from 'node:assert/strict';
import { buildPlanFile, CHECKPOINT, getPlanFixturePath, listTaskStates, makeProject } from '../../support/project';

const SUMMARY = '.planning/phases/02-api/02-01-SUMMARY.md';
const listCalledTasks = (project) => project.listAgentCalls().map(({ task }) => task);

describe('the loop', () => {
  it('gives each task a fresh agent and one commit, then writes the summary and its state files', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: 2 }) });
    const before = project.getCheckoutState();
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      [run.state, run.iteration, run.costUsd, listTaskStates(run)],
      ['done', 2, null, ['verified', 'verified']],
    );
    assert.deepEqual(project.listCommitSubjects(`main..${run.branch}`), [
      'feat(02-01): Write 02-01-1.txt',
      'feat(02-01): Write 02-01-2.txt',
      'docs(02-01): complete Build part 02-01 plan',
    ]);
    assert.equal(
      project.git('show', '--name-only', '--format=%b', run.tasks[1].commit),
      'Passes: test -f 02-01-2.txt\nFails without this change: test -f 02-01-2.txt\n\nLoop iteration 2\n\n\n02-01-2.txt',
    );
    assert.deepEqual(
      project.listAgentCalls().map((call) => [call.run, call.iteration, call.stage, call.plan, call.task]),
      [1, 2].map((number) => [run.id, number, 'task', '02-01', number]),
    );
    assert.match(
      project.listAgentCalls()[0].prompt,
      /LEARNINGS\.md[^]*02-01-PLAN\.md[^]*<action>Do it[^]*test -f 02-01-1\.txt/,
    );
    assert.doesNotMatch(project.listAgentCalls()[0].prompt, /RALPH_STATUS|02-01-2\.txt|Read first|work so far/);
    assert.match(project.listAgentCalls()[1].prompt, /The work so far[^]*`02-01-1\.txt`[^]*Did it\./);
    assert.match(project.read(SUMMARY, run.worktree), /status: complete[^]*Did it\.[^]*## Self-Check: PASSED/);
    assert.match(
      project.read('.planning/LOOP-STATE.md', run.worktree),
      /Status: complete\nIteration: 2\n[^]*\| 2 \| 01 \| Task 2.* \| complete \| \w{7} \| TASK_COMPLETE/,
    );
    assert.equal(project.read('.ralph/fix_plan.md', run.worktree).match(/\[x\]/g).length, 2);
    assert.equal(JSON.parse(project.read('.ralph/status.json', run.worktree)).status, 'done');
    assert.equal(project.git('-C', run.worktree, 'status', '--porcelain'), '');
    assert.deepEqual(project.getCheckoutState(), before);
  });

  it("squashes the agent's own commits and branch into the task's commit, and removes its summary", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 2 }),
      agent: ({ honest, sh, write, task }) => {
        honest();
        write('.planning/phases/02-api/02-01-SUMMARY.md', 'Too early');
        sh(`git switch -qc mine-${task} && git add -A && git commit -qm "agent's own"`);
      },
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(project.listCommitSubjects(`main..${run.branch}`).length, 3);
    assert.doesNotMatch(
      project.git('ls-tree', '-r', '--name-only', run.tasks[1].commit),
      /SUMMARY|\.ralph|LOOP-STATE|LEARNINGS/,
    );
    assert.ok(project.listSavedRefs().some((ref) => project.git('log', '-1', '--format=%s', ref) === "agent's own"));
  });

  it("runs the user's commit hook, and retries with its output", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest, write, iteration }) => (honest(), write('lint', `${iteration}`)),
    });
    project.write({
      '.git/hooks/pre-commit': '#!/bin/sh\ncat >/dev/null\ngrep -q 2 lint || { echo "lint is unhappy"; exit 1; }\n',
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([run.iteration, project.listCommitSubjects(`main..${run.branch}`).length], [2, 2]);
    assert.match(project.listAgentCalls()[1].prompt, /lint is unhappy/);
  });

  it('halts at once on STUCK; resume grants fresh attempts and reads the corrected plan', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', {
        tasks: [
          { action: 'Do it. <precondition>The database is up.</precondition>', verify: '<automated>false</automated>' },
        ],
      }),
      agent: () => 'EXIT_SIGNAL: STUCK: database is down',
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.match(project.listAgentCalls()[0].prompt, /`<precondition>` before any other work/);
    assert.deepEqual([run.state, run.iteration], ['stuck', 1]);
    assert.match(
      project.read('.planning/LOOP-STATE.md', run.worktree),
      /Status: stuck[^]*Stuck reason: .*database is down/,
    );
    project.setAgent(({ honest }) => honest());
    project.write(buildPlanFile('02-01'));
    assert.equal((await project.expect(0, 'resume', run.id)).run.iteration, 2);
  });

  it('stops at the iteration cap until it is raised', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 3 }),
      config: { loop: { maxIterations: 2 } },
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /loop\.maxIterations/);
    project.configure({});
    assert.equal((await project.expect(0, 'resume', '02-01')).run.iteration, 3);
  });

  it('waits at a checkpoint, repairs on rejection, and forwards the answer; commands edited meanwhile are not executed', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{}, CHECKPOINT, {}] }),
      agent: ({ honest, stage, write }) => (stage === 'repair' ? write('fix.txt', '') : honest()),
    });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.deepEqual([run.gate.kind, listTaskStates(run)], ['checkpoint', ['verified', 'pending', 'pending']]);
    await project.expect(3, 'resume', run.id);
    const rejectedRun = (await project.expect(3, 'reject', run.id, '--note', 'Make it blue')).run;
    assert.match(project.listAgentCalls()[1].prompt, /login page[^]*Make it blue/);
    assert.equal(
      (await project.expect(1, 'approve', run.id, '--revision', run.gate.revision)).error.code,
      'stale-revision',
    );
    assert.equal((await project.spawn(['approve', run.id], { env: { RALPH_RUN: run.id } }).done).code, 1);

    project.write(
      buildPlanFile('02-01', { tasks: [{}, CHECKPOINT, { verify: '<automated>touch pwned</automated>' }] }),
    );
    project.commit({ 'by-hand.txt': '' }, 'My own touch', run.worktree);
    assert.equal(
      (await project.expect(1, 'approve', run.id, '--revision', rejectedRun.gate.revision)).error.code,
      'stale-revision',
    );
    const finishedRun = (await project.expect(0, 'approve', run.id, '--note', 'Use Postgres')).run;
    assert.deepEqual(
      [listTaskStates(finishedRun), listCalledTasks(project), project.read('pwned', run.worktree)],
      [['verified', 'approved', 'verified'], [1, undefined, 3], null],
    );
    assert.match(project.listAgentCalls()[2].prompt, /Use Postgres/);
    assert.ok(project.listCommitSubjects(`main..${run.branch}`).includes('My own touch'));
  });

  it('pauses after the iteration, accepts a note, and resumes', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 3 }),
      agent: async ({ honest, raise, waitFor }) => (raise('began'), await waitFor('go'), honest()),
    });
    const running = project.start(['run', '02-01']);
    await project.waitUntilRaised('began');
    await project.expect(0, 'note', '02-01', 'Prefer small functions');
    const pausing = project.runCli('pause', '02-01');
    await project.waitUntilPausing();
    project.raise('go');
    assert.deepEqual(
      [listTaskStates((await pausing).run), (await running.done).code],
      [['verified', 'pending', 'pending'], 4],
    );
    await project.expect(0, 'resume', '02-01');
    assert.deepEqual(
      project.listAgentCalls().map(({ prompt }) => prompt.includes('Prefer small functions')),
      [false, true, false],
    );
    assert.match(
      (await project.start(['logs', '02-01']).done).stdout,
      /note for the next agent: Prefer small[^]*\| Did it/,
    );
  });

  it("checks a checklist's boxes in each task's commit, preserving its line endings and encoding", async () => {
    const text = '# Plan\r\n\r\n## Tasks\r\n\r\n- [x] Done before\r\n- [ ] Первая\r\n- [ ] Second\r\n';
    const encodeUtf16 = (content) => Buffer.from(`\uFEFF${content}`, 'utf16le');
    const project = makeProject({
      files: { [getPlanFixturePath('02-01')]: encodeUtf16(text) },
      config: { loop: { validation: ['true'] } },
    });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(listCalledTasks(project), [2, 3]);
    assert.equal(project.read(getPlanFixturePath('02-01')), encodeUtf16(text.replaceAll('[ ]', '[x]')).toString());
  });

  it('rewinds to an iteration, keeps the later work, and reopens the later tasks', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: 3 }) });
    const { run } = await project.expect(0, 'run', '02-01');
    const tip = project.git('rev-parse', run.branch);
    await project.expect(2, 'rewind', run.id, '9');
    assert.deepEqual(listTaskStates((await project.expect(0, 'rewind', run.id, '1')).run), [
      'verified',
      'pending',
      'pending',
    ]);
    assert.deepEqual(
      [project.git('rev-parse', run.branch), project.read(SUMMARY, run.worktree)],
      [run.tasks[0].commit, null],
    );
    assert.ok(project.listSavedRefs().some((ref) => project.git('rev-parse', ref) === tip));
    await project.expect(0, 'resume', run.id);
    assert.deepEqual(
      [listCalledTasks(project), project.listCommitSubjects(`main..${run.branch}`).length],
      [[1, 2, 3, 2, 3], 4],
    );
  });

  it('skips a finished plan, and refuses one whose dependency is open or unknown', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        [SUMMARY]: '',
        ...buildPlanFile('02-02'),
        ...buildPlanFile('02-03', { dependsOn: '02' }),
        ...buildPlanFile('02-04', { dependsOn: '09' }),
      },
    });
    await project.expect(0, 'run', '02-01');
    assert.match((await project.expect(1, 'run', '02-03')).error.message, /depends on 02-02/);
    await project.expect(0, 'generate', '02-03');
    assert.match((await project.expect(1, 'resume', '02-03')).error.message, /depends on 02-02/);
    assert.match((await project.expect(1, 'run', '02-04')).error.message, /02-04-PLAN\.md:2: .*09/);
    assert.deepEqual(project.listAgentCalls(), []);
  });

  it('starts a worktree generated earlier from the dependency merged since', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02', {
          dependsOn: '01',
          tasks: [{ verify: '<automated>test -f 02-01-1.txt</automated>' }],
        }),
      },
    });
    await project.expect(0, 'generate', '2');
    await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(listTaskStates((await project.expect(0, 'run', '02-02')).run), ['verified']);
  });
});
