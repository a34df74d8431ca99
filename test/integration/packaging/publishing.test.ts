import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildExtensionPage } from '../../../build/page.mjs';
import { scripts } from '../../../package.json';
import { parse } from 'yaml';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const REPOSITORY = path.resolve(__dirname, '../../..');
const WORKFLOW = path.join(REPOSITORY, '.github', 'workflows', 'ci.yml');

describe("this project's workflow", () => {
  it('passes actionlint', function () {
    const { status, stdout } = spawnSync(requireTool(this, 'actionlint'), [WORKFLOW], { env: {}, encoding: 'utf8' });
    assert.deepEqual([status, stdout], [0, '']);
  });

  it('tests the extension on three systems, with scripts and files that exist', () => {
    const { strategy, steps } = parse(fs.readFileSync(WORKFLOW, 'utf8')).jobs.test;
    assert.deepEqual(strategy.matrix.os, ['ubuntu-latest', 'macos-latest', 'windows-latest']);
    assert.ok(steps.some((step) => step.run?.includes('test:editor') && !step.if));
    const commands = steps.map(({ run }) => run).join('\n');
    for (const [, script] of commands.matchAll(/npm run (\S+)/g)) assert.ok(scripts[script], script);
    for (const [file] of commands.matchAll(/test\/\S+/g)) assert.ok(fs.existsSync(path.join(REPOSITORY, file)), file);
  });
});

describe("the extension's page", () => {
  const README =
    '# Shop\n\n![A cart](docs/cart.png)\n*Made up.*\n\nSee [paying](docs/guide.md#pay-by-card), or [us](https://a.invalid).\n';
  const GUIDE = '# Guide\n\n## Pay, by `card`\n\n[Back](#pay-by-card), [code](../src)\n\n```sh\n# [a](b)\n```\n';
  const renderPage = (manifest) =>
    buildExtensionPage(
      createTempDir({ 'package.json': JSON.stringify(manifest), 'README.md': README, 'docs/guide.md': GUIDE }),
    );

  it('contains the manual and no broken links or images when the manifest has no repository', () => {
    assert.equal(
      renderPage({}),
      [
        '# <a id="readme--"></a>Shop',
        'See [paying](#guide--pay-by-card), or [us](https://a.invalid).',
        '# <a id="guide--"></a>Guide',
        '## <a id="guide--pay-by-card"></a>Pay, by `card`',
        '[Back](#guide--pay-by-card), code',
        '```sh\n# [a](b)\n```\n',
      ].join('\n\n'),
    );
  });

  it('is the README, including images, when the manifest has a repository', () => {
    assert.equal(renderPage({ repository: 'https://github.com/owner/shop' }), README);
  });
});
