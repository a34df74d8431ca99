import assert from 'node:assert/strict';
import { mayHaveSkippedSteps } from '../../../src/checks/reports/early-exit';
import { createTempDir } from '../../support/temp';

const PROJECT_FILES = {
  'package.json': JSON.stringify({
    scripts: { test: 'npm run unit && mocha', unit: 'jest', types: 'jest && tsc --noEmit', built: 'tsc && node a.js' },
  }),
  'api/package.json': JSON.stringify({ scripts: { test: 'jest', 'test:all': 'jest', 'posttest:all': 'eslint .' } }),
  Makefile: 'build:\n\ttsc\n\nunit: build\n\t@pytest $(ARGS)\n\nall: unit\n\tmypy .\n\nnested:\n\t$(MAKE) -C api\n',
  'single.sh': 'set -e\ncd api\npytest | tee log\necho done\n',
  'chain.sh': 'set -e\npytest\nmypy .\n',
  'loop.sh': 'for name in a b; do pytest $name || exit 1; done\n',
};

describe('a command whose first runner reports a failure', () => {
  it('may have skipped a later step, or steps that cannot be listed', () => {
    const cwd = createTempDir(PROJECT_FILES);
    const chains = ['pytest a && pytest b', 'npm test', 'npm run types', 'npm run test:all --workspaces', 'make all'];
    const scripts = ['sh chain.sh', './chain.sh', 'bash loop.sh', 'make nested', 'make -C api test', 'just test'];
    for (const command of [...chains, ...scripts]) assert.equal(mayHaveSkippedSteps(command, cwd, 1), true, command);
  });

  it('is complete if that runner is its last step', () => {
    const cwd = createTempDir(PROJECT_FILES);
    const commands = [
      'tsc && jest',
      'npm run built',
      'npm test --workspaces',
      'make unit',
      'sh single.sh',
      './mvnw verify',
    ];
    for (const command of commands) assert.equal(mayHaveSkippedSteps(command, cwd, 1), false, command);
    assert.equal(mayHaveSkippedSteps('npm test', cwd, 2), false);
  });
});
