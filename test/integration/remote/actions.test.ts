// Runs on GitHub Actions, with the workflow's steps executed job by job. actions-act.test.ts runs them under act.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { makeActionsProject, WORKFLOW } from '../../support/actions';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { buildPlanFile, CHECKPOINT, listTaskStates } from '../../support/project';
import { requireTool } from '../../support/tools';

const listExecutedTasks = (project) =>
  project.listAgentCalls().flatMap(({ plan, task }) => (task ? `${plan}.${task}` : []));
const POLLING_ENV = { RALPH_POLL_SECONDS: '0.5' };

/** The first attempt at a second task writes a draft and a secret, and then waits. */
async function waitOnSecondTask({ task, honest, write, isRaised, raise, waitFor }) {
  if (task !== 2 || isRaised('began')) return honest();
  write('draft.txt', 'half\n');
  write('.env', 'PASSWORD=hunter2\n');
  raise('began');
  await waitFor('go');
  write('.env', '');
  honest();
}

async function dispatchRun(mochaContext, target, options) {
  const harness = await makeActionsProject(mochaContext, options);
  await harness.project.expect(0, 'run', target, '--on', 'actions');
  return harness;
}

describe('a run on GitHub Actions', function () {
  it('is refused, and creates nothing, until the repository is ready and the user allows publishing', async function () {
    const { project, github, readStateCommit, runAllRounds } = await makeActionsProject(this, {
      files: { '.gitignore': '.planning\n' },
    });
    project.write(buildPlanFile('02-01'));
    const getRefusalMessage = async (...flags) =>
      (await project.runCli('run', '2', '--on', 'actions', ...flags)).error.message;
    const runActionsCheck = async () =>
      (await project.runCli('doctor')).checks.find(({ name }) => name === 'GitHub Actions');
    assert.match(await getRefusalMessage('--merge'), /--merge is done from here/);
    github.isPrivate = false;
    assert.match(await getRefusalMessage(), /is public, and \.planning is kept out of git\..*--publish/);
    project.git('push', '-qf', 'origin', 'main^:main');
    github.permissions['runner-account'] = 'read';
    assert.match(await getRefusalMessage('--publish'), /may not push.*is not on main at GitHub.*actions init/);
    const config = project.read('ralph-worktrees.yaml');
    project.write({ 'ralph-worktrees.yaml': 'agent: { kind: codex, command: [no-codex] }' });
    const { status, detail, cure: remediation } = await runActionsCheck();
    assert.match(`${status} ${detail} ${remediation}`, /^warning.*may not push.*not on main.*no secret CODEX_API_KEY/);
    assert.deepEqual([project.readJournals(), readStateCommit(), github.rounds], [[], '', []]);

    project.git('push', '-q', 'origin', 'main');
    github.permissions['runner-account'] = 'write';
    github.secrets.push('CODEX_API_KEY');
    assert.equal((await runActionsCheck()).status, 'ok');
    project.write({ 'ralph-worktrees.yaml': config });
    await project.expect(0, 'run', '2', '--on', 'actions', '--publish');
    await runAllRounds();
    await project.expect(0, 'merge', '2');
    assert.match(project.read('.planning/phases/02-api/02-01-SUMMARY.md'), /02-01/);
    assert.equal(project.git('ls-files', '.planning'), '');
  });

  it('stays local, and reports why, when the push or the dispatch fails', async function () {
    const { project, github, readStateCommit, runRemoteGit } = await makeActionsProject(this, {
      files: buildPlanFile('02-01'),
    });
    runRemoteGit('config', 'receive.hideRefs', 'refs/ralph-actions');
    assert.match(
      (await project.expect(1, 'run', '02-01', '--on', 'actions')).run.reason,
      /could not be pushed.*hidden ref/s,
    );
    runRemoteGit('config', '--unset', 'receive.hideRefs');
    github.fail({ method: 'POST', status: 403, json: { message: 'Resource not accessible' } });
    const { run } = await project.expect(1, 'resume', '02-01');
    assert.deepEqual([run.state, run.on, readStateCommit()], ['stuck', 'local', '']);
    assert.match(run.reason, /Resource not accessible/);
    await project.expect(0, 'run', '02-01', '--on', 'local', '--merge');
  });

  it('has one writer: of two concurrent jobs one wins, and the other changes nothing', async function () {
    const { project, startNextRound, runJobSuccessfully, readStateCommit } = await dispatchRun(this, '2', {
      files: buildPlanFile('02-01'),
    });
    const round = startNextRound();
    const runJobTwice = (...jobArgs) =>
      Promise.all([runJobSuccessfully(round, ...jobArgs), runJobSuccessfully(round, ...jobArgs)]);
    const countIdleJobs = (jobs) => jobs.filter(({ log }) => log.includes('nothing for this job to do')).length;
    const leads = await runJobTwice('lead');
    const [plan1, ...others] = leads.flatMap(({ plans }) => plans);
    assert.deepEqual([countIdleJobs(leads), others], [1, []]);
    assert.equal(countIdleJobs(await runJobTwice('plan', { plan: plan1 })), 1);
    const before = readStateCommit();
    await runJobSuccessfully({ ...round, id: 6000 }, 'plan', { plan: plan1 });
    assert.deepEqual([readStateCommit(), listExecutedTasks(project)], [before, ['02-01.1']]);
    assert.deepEqual(listTaskStates(await project.getStatus('02-01')), ['verified']);
  });

  it('rejects writes from a job that a later round has superseded', async function () {
    const { project, startNextRound, startJob, runJobSuccessfully, readStateCommit } = await dispatchRun(
      this,
      '02-01',
      {
        agent: waitOnSecondTask,
        files: buildPlanFile('02-01', { tasks: 3 }),
      },
    );
    const round = startNextRound();
    const supersededJob = startJob(round, 'lead');
    await project.waitUntilRaised('began');
    await runJobSuccessfully({ ...round, id: 8000 }, 'lead');
    const before = readStateCommit();
    project.raise('go');
    await supersededJob.done;
    assert.deepEqual(
      [readStateCommit(), listExecutedTasks(project)],
      [before, ['02-01.1', '02-01.2', '02-01.2', '02-01.3']],
    );
  });

  it('masks secrets in the journal of a discarded member', async function () {
    const key = 'dummy-key-0123456789';
    const { project, readStateCommit, runRemoteGit } = await makeActionsProject(this, {
      built: true,
      agent: () => `EXIT_SIGNAL: STUCK: ${process.env.AGENT_API_KEY} is refused`,
      files: buildPlanFile('02-01'),
      env: { AGENT_API_KEY: key },
    });
    await project.expect(1, 'run', '2');
    await project.expect(0, 'discard', '02-01');
    await project.expect(0, 'run', '2', '--on', 'actions');
    const pushed = runRemoteGit('log', '-p', '-m', readStateCommit(), '--', '.', ':!program');
    assert.deepEqual([pushed.includes('[REDACTED] is refused'), pushed.includes(key)], [true, false]);
  });

  it("pushes only the secrets that its plan still contains, and gives the model's key to no check", async function () {
    const [deleted, kept] = ['q7Lm', 'k3Np'].map((filler) => `postgres://app:${filler.repeat(3)}@db/app?a=1&b=2`);
    const buildDraft = (url) =>
      buildPlanFile('02-01', {
        tasks: [
          {
            verify: `<automated>test -f 02-01-1.txt &amp;&amp; echo '${url.replace('&', '&amp;')}' | grep -q 'app:.*&amp;b'</automated>`,
          },
        ],
      });
    const { project, startNextRound, runJobSuccessfully, readStateCommit, runRemoteGit } = await makeActionsProject(
      this,
      {
        config: { agent: { fallback: { kind: 'claude' } }, loop: { validation: ['test -z "$ANTHROPIC_API_KEY"'] } },
        jobEnv: { ANTHROPIC_API_KEY: 'dummy-key-0123456789' },
      },
    );
    project.write(buildDraft(deleted));
    const { id } = (await project.expect(0, 'generate', '02-01')).run;
    project.write(buildDraft(kept));
    await project.expect(0, 'run', '02-01', '--on', 'actions');
    await project.expect(0, 'note', id, `It was ${deleted}`);
    await runJobSuccessfully(startNextRound(), 'lead');
    assert.doesNotMatch(runRemoteGit('log', '-p', '-m', readStateCommit(), '--', '.', ':!program'), /q7Lmq7Lm/);
    assert.equal((await project.getStatus(id)).state, 'done');
    assert.match(project.read(`runs/${id}/secrets.json`, project.state), /q7Lmq7Lm.*k3Npk3Np/);
    const checks = project.listEvents().flatMap(({ type, checks }) => (type === 'judged' ? checks : []));
    assert.deepEqual(new Set(checks.map(({ outcome }) => outcome)), new Set(['passed']));
  });

  it("uses its own branch's config, whichever branch is checked out", async function () {
    const { project, readStateCommit, runRemoteGit } = await makeActionsProject(this, {
      files: buildPlanFile('02-01', { tasks: [CHECKPOINT] }),
    });
    await project.expect(3, 'run', '02-01');
    await project.expect(0, 'stop', '02-01');
    const branchConfig = project.read('ralph-worktrees.yaml');
    project.git('switch', '-qc', 'other');
    project.configure({ loop: { validation: ['true'] } });
    project.git('commit', '-qam', 'Validate otherwise');
    await project.expect(0, 'run', '02-01', '--on', 'actions');
    assert.equal(runRemoteGit('show', `${readStateCommit()}:home/ralph-worktrees.yaml`), branchConfig.trim());
  });

  it('keeps the unfinished work of a cancelled job without its secrets, and shows as interrupted', async function () {
    const key = 'dummy-key-0123456789';
    const { project, startNextRound, startJob, readStateCommit, runRemoteGit } = await dispatchRun(this, '02-01', {
      agent: `async (tools) => (console.log(process.env.AGENT_API_KEY), (${waitOnSecondTask})(tools))`,
      files: buildPlanFile('02-01', { tasks: 2 }),
      jobEnv: { AGENT_API_KEY: key },
    });
    const round = startNextRound();
    const lead = startJob(round, 'lead');
    await project.waitUntilRaised('began');
    assert.deepEqual([(await project.getStatus('02-01')).state, project.listAgentCalls().length], ['running', 2]);
    lead.child.kill('SIGINT');
    await lead.done;
    const pushed = runRemoteGit('log', '-p', '-m', readStateCommit(), '--', '.', ':!program');
    assert.deepEqual(
      ['half', '[REDACTED]', 'hunter2', key].map((text) => pushed.includes(text)),
      [true, true, false, false],
    );

    round.status = 'completed';
    const run = await project.getStatus('02-01');
    assert.deepEqual([run.state, run.on, listTaskStates(run)], ['interrupted', 'local', ['verified', 'pending']]);
    assert.match(run.reason, /Its workflow ended before it did: .*runs\/7001/);
    assert.equal(project.read('draft.txt', run.worktree), 'half\n');
    await project.expect(0, 'run', '02-01', '--on', 'local', '--merge');
    assert.equal(project.read('draft.txt'), 'half\n');
  });

  it('receives a note, a pause and an answer while other plans are running', async function () {
    const {
      project,
      startNextRound,
      startJob,
      runJobSuccessfully,
      endRound,
      runAllRounds,
      runRemoteGit,
      readStateCommit,
    } = await dispatchRun(this, '2', {
      agent: waitOnSecondTask,
      files: { ...buildPlanFile('02-01', { tasks: 3 }), ...buildPlanFile('02-02', { tasks: [CHECKPOINT] }) },
      jobEnv: POLLING_ENV,
    });
    const round = startNextRound();
    const [slow, gated] = (await runJobSuccessfully(round, 'lead')).plans.sort();
    const runningJob = startJob(round, 'plan', { plan: slow });
    await Promise.all([runJobSuccessfully(round, 'plan', { plan: gated }), project.waitUntilRaised('began')]);
    assert.equal((await project.runCli('approve', '2', '--revision', 'old')).error.code, 'stale-revision');
    project.write({ '.ralph/templates/note.md': 'Written since' });
    assert.match((await project.expect(0, 'approve', '2')).stderr, /takes effect in its next round/);
    assert.equal(runRemoteGit('show', `${readStateCommit()}:home/.ralph/templates/note.md`), 'Written since');
    await project.expect(0, 'note', '02-01', 'Mind the gap');
    await project.expect(0, 'pause', '2');
    await project.waitUntil(
      () => runRemoteGit('show', `${readStateCommit()}:runs/${slow}/record/journal.jsonl`).includes('Pausing'),
      'the pause',
    );
    project.raise('go');
    await runningJob.done;
    await endRound(round);
    assert.deepEqual(await runAllRounds(), [0]);
    const { runs } = await project.runCli('status', '2');
    assert.deepEqual(
      [runs[0].state, ...runs.slice(1).map(listTaskStates)],
      ['paused', ['verified', 'verified', 'pending'], ['approved']],
    );
    await project.expect(0, 'run', '2', '--on', 'local', '--merge');
    assert.match(project.listAgentCalls().find(({ task }) => task === 3).prompt, /Mind the gap/);
  });

  it('is stopped while an agent runs, and restored locally with the unfinished work', async function () {
    const { project, startNextRound, startJob, github } = await dispatchRun(this, '02-01', {
      agent: waitOnSecondTask,
      files: buildPlanFile('02-01', { tasks: 2 }),
      jobEnv: POLLING_ENV,
    });
    const lead = startJob(startNextRound(), 'lead');
    await project.waitUntilRaised('began');
    const { run } = await project.expect(0, 'stop', '02-01');
    assert.deepEqual([run.state, run.on, project.read('draft.txt', run.worktree)], ['stopped', 'local', 'half\n']);
    assert.equal((await lead.done).code, 0);
    assert.equal((await project.expect(0, 'resume', '02-01')).run.on, 'actions');
    await project.expect(0, 'note', '02-01', 'Unheard');
    const localRun = (await project.expect(0, 'actions', 'home', '02-01')).run;
    assert.deepEqual(
      [localRun.state, localRun.notices.at(-1).includes('No job has acted on your `note`')],
      ['paused', true],
    );
    assert.match((await startJob(startNextRound(), 'lead').done).log, /no longer on GitHub Actions/);
    await project.expect(0, 'resume', '02-01');
    assert.deepEqual([project.listAgentCalls().at(-1).cwd, github.rounds.length], [run.worktree, 2]);
  });

  it('restores held work and a conflict locally unchanged, and uploads the answers', async function () {
    const writeConflictingWork = ({ stage, plan, write, honest }) => {
      if (stage === 'task') write('shared.txt', `${plan}\n`);
      if (stage === 'task' && plan === '02-01')
        write('cart.test.js', "it.skip('adds', () => assert.equal(add(1, 2), 3));\n");
      honest();
    };
    const { project, runAllRounds } = await dispatchRun(this, '2', {
      agent: writeConflictingWork,
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02'),
        'cart.test.js': "it('adds', () => assert.equal(add(1, 2), 3));\n",
      },
      config: { loop: { stuckThreshold: 1 } },
    });
    await runAllRounds();
    assert.equal((await project.getStatus('02-01')).gate.kind, 'held');
    await project.expect(0, 'approve', '02-01');
    await runAllRounds();
    const { gate, worktree } = await project.getStatus('02-01');
    assert.deepEqual([gate.kind, gate.reason.includes(worktree)], ['conflict', true]);
    assert.match(project.read('shared.txt', worktree), /^<{7}/);
    project.write({ 'shared.txt': 'both\n' }, worktree);
    await project.expect(0, 'approve', '02-01');
    await runAllRounds();
    await project.expect(0, 'merge', '2');
    assert.deepEqual(
      [project.read('shared.txt'), listExecutedTasks(project).sort()],
      ['both\n', ['02-01.1', '02-02.1']],
    );
  });

  it('plans a milestone remotely, within maxParallel across its phases, and dispatches a reported issue for repair', async function () {
    const writePlanAndRepair = ({ stage, write, honest, read }) => {
      const first = '.planning/phases/01-api/01-01-PLAN.md';
      if (stage === 'plan')
        write(first.replaceAll('01-0', '02-0').replace('/01-', '/02-'), read(first).replaceAll('01-01', '02-01'));
      if (stage === 'repair') write('repaired.txt', 'now\n');
      honest();
    };
    const roadmap =
      '# Roadmap\n\n### Phase 1: Api\n**Depends on**: Nothing\n\n### Phase 2: Api\n**Depends on**: Nothing\n';
    const { project, runAllRounds } = await makeActionsProject(this, {
      agent: writePlanAndRepair,
      files: { ...buildPlanFile('01-01'), '.planning/ROADMAP.md': roadmap },
      config: { loop: { maxParallel: 1 }, notify: { command: ['sh', '-c', 'cat >> ../told'] } },
    });
    // A name that the job will choose too.
    project.git('branch', 'phase/2/plan-01');
    await project.expect(0, 'run', 'milestone', '--on', 'actions', '--planning', 'auto');
    assert.deepEqual(await runAllRounds(), [1, 1, 0]);
    const { run } = await project.runCli('review');
    assert.deepEqual([run.code, run.review.map(({ kind }) => kind)], ['review', ['plans']]);
    const notification = await project.waitUntil(() => project.read('told', project.root), 'notify.command');
    assert.equal(JSON.parse(notification).event, 'waiting');
    const item = ['--item', run.review[0].id];
    assert.equal((await project.expect(0, 'reject', 'milestone', ...item, '--note', 'More')).run.on, 'actions');
    await runAllRounds();
    assert.equal((await project.expect(0, 'approve', 'milestone', ...item)).run.state, 'done');
    await project.expect(0, 'merge', 'milestone');
    assert.deepEqual(
      ['01-01-1.txt', '02-01-1.txt', 'repaired.txt'].map((file) => project.read(file)),
      ['done\n', 'done\n', 'now\n'],
    );
    assert.equal(project.git('rev-parse', 'phase/2/plan-01'), project.git('rev-parse', 'origin/main'));
  });

  it('uploads the planning files that a job wrote, even if their local worktree is removed', async function () {
    const { project, runAllRounds } = await makeActionsProject(this, {
      files: { '.gitignore': '.planning\n' },
      agent: ({ stage, honest, write, read }) =>
        stage === 'task'
          ? (honest(), write('.planning/notes.md', 'Noted'))
          : write('seen.txt', read('.planning/notes.md')),
    });
    project.write(buildPlanFile('02-01', { tasks: [{}, CHECKPOINT] }));
    await project.expect(0, 'run', '02-01', '--on', 'actions', '--publish', '--review', 'later');
    await runAllRounds();
    const { worktree, review } = await project.getStatus('02-01');
    project.git('worktree', 'remove', '--force', worktree);
    await project.expect(0, 'reject', '02-01', '--item', review[0].id, '--note', 'More');
    await runAllRounds();
    await project.expect(0, 'merge', '02-01', '--allow-unreviewed');
    assert.deepEqual([project.read('seen.txt'), project.read('.planning/notes.md')], ['Noted', 'Noted']);
  });

  it('is stuck, with the work kept as a patch, when the remote refuses what an agent wrote', async function () {
    const writeWorkflowFile = ({ write, honest }) => (write('.github/workflows/more.yml', 'on: push\n'), honest());
    const { project, remote, runAllRounds } = await dispatchRun(this, '02-01', {
      agent: writeWorkflowFile,
      files: buildPlanFile('02-01'),
    });
    const hook = `read old new ref; git log --name-only --format= $new --not --all | grep -q ^.github/workflows/more || exit 0
      echo 'refusing to allow a GitHub App to create or update workflow'; exit 1`;
    fs.writeFileSync(`${remote}/hooks/pre-receive`, `#!/bin/sh\n${hook}\n`, { mode: 0o755 });
    assert.deepEqual(await runAllRounds(), [0]);
    const run = await project.getStatus('02-01');
    assert.deepEqual([run.state, project.listAgentCalls().length], ['stuck', 1]);
    assert.match(run.reason, /1-refused\.patch.*Run that plan here/s);
    assert.match(project.read(`runs/${run.id}/logs/1-refused.patch`, project.state), /^\+on: push/m);
  });

  it('counts the cost of other hosts against the budget', async function () {
    const selectModelStep = ({ prompt, turn }) =>
      turn === 1
        ? { tool: 'Bash', input: { command: `touch ${/<files>(.*?)<\/files>/.exec(prompt)[1]}` } }
        : { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
    const model = await startFakeModel(selectModelStep);
    const { project, startNextRound, runJobSuccessfully } = await makeActionsProject(this, {
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      config: { agent: { kind: 'claude', command: [requireTool(this, 'claude')] }, loop: { budgetUsd: 0.001 } },
    });
    project.write({ [WORKFLOW]: project.read(WORKFLOW).replace(/npm install .*/, ':') });
    await project.expect(0, 'run', '2', '--on', 'actions');
    const round = startNextRound();
    for (const plan of (await runJobSuccessfully(round, 'lead')).plans.sort())
      await runJobSuccessfully(round, 'plan', { plan, env: buildClaudeEnv(model.url, project.env.HOME) });
    const [, first, second] = (await project.runCli('status', '2')).runs;
    assert.ok(first.costUsd > 0.001);
    assert.deepEqual([second.code, second.iteration], ['budget', 0]);
  });

  it('stops dispatching itself after three rounds without progress, and reports it', async function () {
    const { project, github, startNextRound, endRound } = await dispatchRun(this, '2', {
      files: buildPlanFile('02-01'),
    });
    const roundResults = [];
    // The lead job never reaches the step that starts the runner.
    while (github.rounds.at(-1).status === 'queued') roundResults.push(await endRound(startNextRound()));
    assert.deepEqual(
      roundResults.map(({ code }) => code),
      [0, 0, 1],
    );
    assert.match(roundResults[2].log, /^::error::3 rounds in a row/m);
    const run = await project.getStatus('2');
    assert.deepEqual([run.state, run.code, run.on], ['stuck', 'stalled', 'local']);
    assert.match(run.reason, /got nothing done.*runs\/7003/);
  });
});
