// The workflow that `actions init` writes, under the real act.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { makeActionsProject, TOKEN, WORKFLOW } from '../../support/actions';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const listExecutedTasks = (project) =>
  project.listAgentCalls().flatMap(({ plan, task }) => (task ? `${plan}.${task}` : []));

async function assertRoundPasses(roundResult) {
  const { code, log } = await roundResult;
  assert.equal(code, 0, log);
}

describe('the workflow for GitHub Actions', function () {
  this.timeout(300_000);

  it('passes actionlint with any agent config, and is never overwritten', async function () {
    const sandboxed = { kind: 'claude', command: null, sandbox: true, fallback: { kind: 'codex' } };
    for (const agent of [{}, sandboxed]) {
      const project = makeProject({ config: { agent } });
      await project.expect(0, 'actions', 'init');
      const lint = spawnSync(requireTool(this, 'actionlint'), [], { cwd: project.repositoryRoot, env: project.env });
      assert.equal(lint.status, 0, String(lint.stdout));
      assert.equal(/@openai\/codex[^]*secrets\.ANTHROPIC_API_KEY/.test(project.read(WORKFLOW)), agent === sandboxed);
      project.write({ [WORKFLOW]: 'mine' });
      await project.expect(0, 'actions', 'init');
      assert.equal(project.read(WORKFLOW), 'mine');
    }
  });

  it("starts the runner with the workflow's Node.js when the project's toolchain puts another on PATH", async function () {
    const { project, startNextRound, runJobSuccessfully } = await makeActionsProject(this, {
      files: buildPlanFile('02-01'),
    });
    await project.expect(0, 'run', '2', '--on', 'actions');
    const toolchainDirectory = createTempDir({ node: '#!/bin/sh\nexit 1\n' });
    fs.chmodSync(`${toolchainDirectory}/node`, 0o755);
    const workflow = project.read(WORKFLOW).replace(': # Install your agent', `PATH=${toolchainDirectory}:$PATH`);
    assert.ok(workflow.includes(toolchainDirectory));
    project.write({ [WORKFLOW]: workflow });
    assert.equal((await runJobSuccessfully(startNextRound(), 'lead')).plans.length, 1);
  });

  it('runs a phase of four plans in two rounds, each job in a separate clone, and merges locally', async function () {
    // The agent records everything that it can read about its environment, its parent job and the git config.
    const recordEnvironment = ({ honest, sh, fs, control }) => {
      const visibleEnvironment = sh(
        `env; cat /proc/${process.ppid}/environ /proc/${process.ppid}/cmdline; git config --list`,
      );
      fs.appendFileSync(`${control}/seen`, visibleEnvironment);
      fs.appendFileSync(`${control}/clones`, sh('git rev-parse --path-format=absolute --git-common-dir'));
      honest();
    };
    const dependentTasks = [{ verify: '<automated>cat 02-01-1.txt 02-02-1.txt 02-04-1.txt</automated>' }];
    const { project, github, runRoundWithAct, readStateCommit, runRemoteGit } = await makeActionsProject(this, {
      agent: recordEnvironment,
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02'),
        ...buildPlanFile('02-03', { dependsOn: '02-01' }),
      },
      config: { loop: { validation: ['pwd >> "$HOME/validated"'] } },
    });
    // Neither committed nor pushed.
    project.write(buildPlanFile('02-04', { dependsOn: '02-01, 02-02', tasks: dependentTasks }));
    const before = project.getCheckoutState();
    const { run } = await project.expect(0, 'run', '2', '--on', 'actions');
    assert.deepEqual([run.on, project.listAgentCalls()], ['actions', []]);

    await assertRoundPasses(runRoundWithAct());
    const intermediateRuns = (await project.runCli('status', '2')).runs;
    assert.deepEqual(intermediateRuns.slice(1).map(listTaskStates), [
      ['verified'],
      ['verified'],
      ['pending'],
      ['pending'],
    ]);
    assert.match(intermediateRuns[1].job, /\/acme\/shop\/actions\/runs\/7001/);
    assert.equal((await project.expect(1, 'merge', '2')).error.code, 'away');
    await assertRoundPasses(runRoundWithAct());
    await assertRoundPasses(runRoundWithAct());
    assert.deepEqual(
      github.rounds.map(({ status }) => status),
      ['completed', 'completed', 'completed'],
    );

    const localRun = await project.getStatus('2');
    assert.deepEqual([localRun.state, localRun.on, readStateCommit()], ['done', 'local', '']);
    assert.deepEqual(project.getCheckoutState(), before);
    assert.deepEqual(listExecutedTasks(project).sort(), ['02-01.1', '02-02.1', '02-03.1', '02-04.1']);
    assert.equal(new Set(project.read('clones', project.control).trim().split('\n')).size, 5);
    const visibleEnvironment = project.read('seen', project.control);
    assert.ok(
      visibleEnvironment.includes('GITHUB_RUN_ID') &&
        ![TOKEN, btoa(`x-access-token:${TOKEN}`)].some((secret) => visibleEnvironment.includes(secret)),
    );

    assert.equal(project.read('validated', project.env.HOME), null);
    await project.expect(0, 'merge', '2');
    assert.ok(project.read('validated', project.env.HOME).includes(`${project.dir}-check-`));
    for (const id of ['01', '02', '03', '04']) {
      assert.equal(project.read(`02-${id}-1.txt`), 'done\n');
      assert.ok(project.read(`.planning/phases/02-api/02-${id}-SUMMARY.md`));
    }
    await project.expect(0, 'clean');
    assert.equal(project.git('branch'), '* main');
    assert.equal(runRemoteGit('for-each-ref', '--format=%(refname)'), 'refs/heads/main');
  });

  it('continues after a job is killed, and repeats no accepted task', async function () {
    const waitToBeKilled = async ({ task, honest, isRaised, raise, waitFor }) => {
      if (task === 2 && !isRaised('killed')) return (raise('job', process.ppid), waitFor('killed'));
      honest();
    };
    const { project, runRoundWithAct, runAllRounds } = await makeActionsProject(this, {
      agent: waitToBeKilled,
      files: buildPlanFile('02-01', { tasks: 2 }),
    });
    await project.expect(0, 'run', '2', '--on', 'actions');
    const roundResult = runRoundWithAct();
    const jobPid = await project.waitUntil(() => Number(project.read('job', project.control)), 'the second task');
    process.kill(jobPid, 'SIGKILL');
    project.raise('killed');
    assert.equal((await roundResult).code, 1);
    await runAllRounds();
    await project.expect(0, 'merge', '2');
    assert.deepEqual(listExecutedTasks(project), ['02-01.1', '02-01.2', '02-01.2']);
    assert.equal(project.listCommitSubjects('main').filter((subject) => /02-01-\d\.txt/.test(subject)).length, 2);
  });

  it('becomes idle at a gate, and is dispatched again by a local answer', async function () {
    const { project, runRoundWithAct, readStateCommit } = await makeActionsProject(this, {
      files: buildPlanFile('02-01', { tasks: [{}, CHECKPOINT, {}] }),
    });
    await project.expect(0, 'run', '02-01', '--on', 'actions');
    await assertRoundPasses(runRoundWithAct());
    const { gate, worktree } = await project.getStatus('02-01');
    assert.deepEqual(
      [gate.kind, project.read('02-01-1.txt', worktree), readStateCommit()],
      ['checkpoint', 'done\n', ''],
    );
    project.commit({ 'by-hand.txt': 'mine\n' }, 'A fix at the gate', worktree);
    assert.equal((await project.runCli('approve', '02-01')).error.code, 'stale-revision');
    assert.equal((await project.expect(0, 'approve', '02-01', '--note', 'Looks right')).run.on, 'actions');
    await assertRoundPasses(runRoundWithAct());
    const { run } = await project.expect(0, 'merge', '02-01');
    assert.deepEqual(listTaskStates(run), ['verified', 'approved', 'verified']);
    assert.match(project.listAgentCalls().at(-1).prompt, /Looks right/);
    assert.ok(
      project.listAgentCalls().every(({ cwd }) => cwd !== worktree) && fs.existsSync(`${project.dir}/by-hand.txt`),
    );
  });
});
