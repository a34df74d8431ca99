import assert from 'node:assert/strict';
import path from 'node:path';
import { clearUnfinishedOperations, findUnfinishedOperation } from '../../../src/worktrees/unfinished-operations';
import { useEnvironment } from '../../support/environment';
import { buildPlanFile, makeProject } from '../../support/project';
import { requireTool } from '../../support/tools';

describe('a reftable repository', () => {
  let env;
  before(function () {
    const PATH = [path.dirname(requireTool(this, 'git')), process.env.PATH].join(path.delimiter);
    env = { PATH, GIT_DEFAULT_REF_FORMAT: 'reftable' };
  });

  it('shows an unfinished revert, whose ref is no file', async () => {
    const project = makeProject({ env });
    for (const text of ['one\n', 'two\n']) project.commit({ 'a.txt': text });
    assert.throws(() => project.git('revert', '--no-edit', 'HEAD~'));
    useEnvironment(project.env);
    assert.equal(await findUnfinishedOperation(project.dir), 'revert');
    await clearUnfinishedOperations(project.dir);
    assert.equal(await findUnfinishedOperation(project.dir), undefined);
  });

  it("reports an agent's commit on the user's branch, which only its reflog shows", async () => {
    const project = makeProject({
      env,
      files: buildPlanFile('02-01'),
      config: { loop: { proof: 'off' } },
      agent: ({ sh, honest }) => {
        sh('git checkout -q topic && git commit -q --allow-empty -m Mine && git checkout -q -');
        honest();
      },
    });
    project.git('branch', 'topic');
    assert.match((await project.runCli('run', '02-01')).run.notices.join('\n'), /topic was moved/);
  });
});
