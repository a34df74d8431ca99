import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { findProgram } from '../../../src/process/detach';
import { buildPlanText, buildTaskXml, getPlanPath } from '../../support/shop';
import { createTempDir, waitUntil } from '../../support/temp';
import { launchForTest, makeShop } from './editor';

/** A PATH directory without bubblewrap, whose mock of apt-get adds it. */
function createPathWithoutBubblewrap() {
  const bin = createTempDir({
    sudo: '#!/bin/sh\nexec "$@"\n',
    'apt-get': `#!/bin/sh\n[ "$1" = update ] || ln -s ${findProgram('bwrap')} "$(dirname "$0")/bwrap"\n`,
  });
  for (const name of fs.readdirSync('/usr/bin').filter((program) => !['bwrap', 'sudo', 'apt-get'].includes(program)))
    fs.symlinkSync(path.join('/usr/bin', name), path.join(bin, name));
  return bin;
}

describe('the sandbox in the editor', () => {
  it('is turned off or installed with one click, and allows a denied write with another', async () => {
    const [bin, dataDirectory] = [createPathWithoutBubblewrap(), createTempDir()];
    const command = ['sh', '-c', `touch ${dataDirectory}/cache && mkdir -p src && touch src/$RALPH_PLAN-1.txt`];
    const shop = makeShop({
      files: { [getPlanPath('01-01')]: buildPlanText('Add the cart', [buildTaskXml('01-01', 1, 'Store the items')]) },
      config: { agent: { kind: 'command', command, sandbox: undefined }, loop: { stuckThreshold: 1, proof: 'off' } },
    });
    const readConfig = () => fs.readFileSync(path.join(shop.root, 'ralph-worktrees.yaml'), 'utf8');
    const originalConfig = readConfig();
    const window = await launchForTest({ folder: shop.root, env: { PATH: bin } });
    await window.showViewContainer('Ralph');
    const startLoop = () => window.clickInlineButton(window.locateRow('01-01', 'Plans'), 'Start Loop');

    await startLoop();
    await window.clickDialogButton('Install in Terminal');
    await waitUntil(() => fs.existsSync(path.join(bin, 'bwrap')), 'the installation');
    assert.deepEqual(await shop.listRuns(), []);

    await startLoop();
    await window.readToast('01-01 is stuck');
    await window.clickToastButton('The sandbox refused a write', 'Allow in Sandbox');
    await window.readToast('agent.sandbox.write');
    assert.deepEqual(parse(readConfig()).agent.sandbox, { write: [dataDirectory] });

    shop.write({ 'ralph-worktrees.yaml': originalConfig });
    fs.rmSync(path.join(bin, 'bwrap'));
    await window.runPaletteCommand('Ralph: Resume Loop');
    await window.clickDialogButton('Run Without Sandbox');
    await window.readToast('01-01 is ready to merge');
    assert.match(readConfig(), /sandbox: false/);
  });
});
