import assert from 'node:assert/strict';
import { Client } from '../../../src/client/client';
import { listManuallyChangedRuns } from '../../../src/editor/workspace/manual-changes';
import { buildPlanFile, makeProject } from '../../support/project';

describe('manual changes', () => {
  it('are detected for a file or a commit in a generated worktree, but not for generated or set-up files', async () => {
    const project = makeProject({
      files: buildPlanFile('01-01'),
      config: { worktree: { setup: ['touch built.txt'] } },
    });
    const { id, worktree } = (await project.expect(0, 'generate', '01-01')).run;
    const client = await Client.open(project.dir, 'no runner');
    const listChangedRuns = () => listManuallyChangedRuns(client, client.list());
    assert.deepEqual(await listChangedRuns(), []);
    project.write({ 'mine.txt': 'mine' }, worktree);
    assert.deepEqual(await listChangedRuns(), [id]);
    project.commit({ 'mine.txt': 'mine' }, 'Mine', worktree);
    assert.deepEqual(await listChangedRuns(), [id]);
  });
});
