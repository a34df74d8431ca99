import assert from 'node:assert/strict';
import fs from 'node:fs';
import { mock } from 'node:test';
import { sendRequest } from '../../../src/client/send';
import { layout } from '../../../src/runs/journal/layout';
import { getErrorMessage } from '../../../src/util/errors';
import { createTempDir } from '../../support/temp';

function simulateFullDisk() {
  mock.reset();
  mock.method(fs, 'writeFileSync', () => {
    throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC', syscall: 'write' });
  });
}

const getFailureMessage = (runner) =>
  sendRequest(createTempDir(), runner, { type: 'cancel', request: 'none' }).then(() => '', getErrorMessage);

describe('a request that gets no reply', () => {
  afterEach(() => mock.reset());

  it('names a full disk on which no runner can start', async () => {
    const message = await getFailureMessage(async () => simulateFullDisk());
    assert.match(message, /^The disk is full .* Free some space, then try again\.$/);
  });

  it('names a full disk on which a running runner cannot reply', async () => {
    const message = await getFailureMessage((stateDirectory) => {
      fs.rmSync(layout.getRequestsDirectory(stateDirectory), { recursive: true });
      simulateFullDisk();
      return new Promise(() => undefined);
    });
    assert.match(message, /^The disk is full/);
  });

  it("shows the runner's error without its stack trace", async () => {
    const message = await getFailureMessage(async (stateDirectory) =>
      fs.writeFileSync(layout.getRunnerLogPath(stateDirectory), 'Error: broken\n    at main (runner.js:1:1)\n'),
    );
    assert.match(message, /Error: broken\s*$/);
  });
});
