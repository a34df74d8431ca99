import assert from 'node:assert/strict';
import path from 'node:path';
import { Client } from '../../../src/client/client';
import { useEnvironment } from '../../support/environment';
import { buildPlanFile, CLI, makeProject } from '../../support/project';

describe('the set-up before Run App', () => {
  it("reports a failure, and runs the corrected commands in a finished run's worktree", async () => {
    const project = makeProject({ files: { ...buildPlanFile('02-01'), '.gitignore': 'installed\n' }, built: true });
    const { run } = await project.expect(0, 'run', '02-01');
    useEnvironment(project.env);
    const client = await Client.open(project.dir, path.join(CLI, '../runner.js'));
    const requestSetUp = (command) => {
      project.configure({ worktree: { setup: [command] } });
      return client.send({ type: 'set-up', run: run.id });
    };
    await assert.rejects(requestSetUp('false'), /The set-up command `false` failed/);
    await requestSetUp('touch installed');
    assert.deepEqual([project.read('installed', run.worktree), (await project.getStatus(run.id)).state], ['', 'done']);
  });
});
