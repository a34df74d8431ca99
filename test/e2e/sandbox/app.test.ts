// Run App in the real sandbox.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../../../src/config/load';
import { findFreePort, runAppCommand } from '../../../src/run-context/app';
import { useEnvironment } from '../../support/environment';
import { createTempDir, registerCleanUp, waitUntil } from '../../support/temp';

const { PATH } = process.env;
const SERVER = `
  try { require('node:fs').writeFileSync(process.env.CHECKOUT + '/stray', ''); } catch {}
  require('node:http')
    .createServer((request, response) => response.end(request.url + ' ' + process.env.DEPLOY_TOKEN))
    .listen(process.argv[2], '127.0.0.1', () => console.log('listening'));`;

describe('Run App in the sandbox', () => {
  for (const [title, portArgument] of [
    ['on PORT', '"$PORT"'],
    ['on a port of its own choice', '0'],
  ])
    it(`reaches a server ${title}, which has no access to the checkout or to credentials`, async function () {
      if (process.platform !== 'linux' && portArgument === '0') return this.skip();
      const [checkout, worktree] = [createTempDir({ '.git/HEAD': '' }), createTempDir({ 'server.js': SERVER })];
      useEnvironment({ PATH, HOME: createTempDir(), DEPLOY_TOKEN: 'dummy' });
      const [port, controller] = [await findFreePort(), new AbortController()];
      let output = '';
      const app = runAppCommand(
        {
          run: { worktree, branch: 'work', origin: { checkout, subfolder: '' } } as never,
          config: loadConfig(checkout),
          stateDirectory: path.join(checkout, '.git/ralph-worktrees'),
          command: `CHECKOUT='${checkout}' node server.js ${portArgument}`,
          port,
        },
        { signal: controller.signal, onStdout: (chunk) => (output += chunk) },
      );
      registerCleanUp(() => (controller.abort(), app));
      await waitUntil(() => output.includes('listening'), 'the server');
      assert.equal(await (await fetch(`http://127.0.0.1:${port}/cart`)).text(), '/cart undefined');
      assert.equal(fs.existsSync(path.join(checkout, 'stray')), false);
      controller.abort();
      assert.equal((await app).ending, 'aborted');
    });
});
