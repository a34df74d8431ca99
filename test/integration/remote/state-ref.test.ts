import assert from 'node:assert/strict';
import fs from 'node:fs';
import { StateRef } from '../../../src/remote/transfer/state-ref';
import { makeProject } from '../../support/project';
import { createTempDir, writeFiles } from '../../support/temp';

describe("a run's push", () => {
  it('is refused by a hook, but not by a ref that another writer has locked', async () => {
    const [project, remote] = [makeProject(), createTempDir()];
    project.git('init', '-q', '--bare', remote);
    const stateRef = new StateRef({ cwd: project.repositoryRoot, remote, env: {}, retryPolicy: { retries: 0 } }, 'run');
    const pushState = () => stateRef.update(() => ({ manifest: {} }));
    writeFiles(remote, { 'refs/ralph-actions/run.lock': '' });
    await assert.rejects(pushState, { code: 'push' });
    fs.writeFileSync(`${remote}/hooks/pre-receive`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await assert.rejects(pushState, { code: 'push-refused' });
  });

  it("is retried when GitHub's check for workflow files times out", async () => {
    const [project, remote] = [makeProject(), createTempDir()];
    project.git('init', '-q', '--bare', remote);
    project.git('-C', remote, 'config', 'receive.procReceiveRefs', 'refs/ralph-actions');
    // Only this hook can choose the reason that git prints. It rejects one push, and then unregisters itself.
    const reason =
      'Unable to determine if workflow can be created or updated due to timeout; workflows scope may be required.';
    const toPacket = (text) => `${(text.length + 4).toString(16).padStart(4, '0')}${text}0000`;
    const hook = `git config --unset receive.procReceiveRefs; printf '${toPacket('version=1')}${toPacket(`ng refs/ralph-actions/run ${reason}`)}'; cat >/dev/null`;
    fs.writeFileSync(`${remote}/hooks/proc-receive`, `#!/bin/sh\n${hook}\n`, { mode: 0o755 });
    const retryPolicy = { retries: 1, minTimeout: 0 };
    const stateRef = new StateRef({ cwd: project.repositoryRoot, remote, env: {}, retryPolicy }, 'run');
    const { commit } = await stateRef.update(() => ({ manifest: {} }));
    assert.equal(project.git('-C', remote, 'rev-parse', 'refs/ralph-actions/run'), commit);
    assert.doesNotMatch(project.read('config', remote), /procReceiveRefs/);
  });
});
