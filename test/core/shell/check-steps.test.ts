import assert from 'node:assert/strict';
import {
  getCommandIdentity,
  isReadOnlyStep,
  listImpliedCommands,
  splitCheckSteps,
} from '../../../src/shell/check-steps';

describe('the steps of a check command', () => {
  it('have one identity if they differ only in what they print', () => {
    const isSame = (left, right) => getCommandIdentity(left) === getCommandIdentity(right);
    assert.ok(isSame('npx --no-install vitest run', 'npx vitest run --reporter=verbose'));
    assert.ok(isSame('python -m pytest -q', 'python -m pytest'));
    assert.ok(isSame('npm run test', 'npm test'));
    assert.ok(isSame('npx tsc --noEmit 2>&1', 'npx tsc --noEmit'));
    assert.ok(!isSame('npx vitest run', 'npx vitest run a.test.ts'));
    assert.ok(!isSame('npx vitest run', 'CI=0 npx vitest run'));
    assert.ok(!isSame('grep -v a b', 'grep a b'));
    assert.ok(!isSame('pytest -k "a -v b"', 'pytest -k "a b"'));
  });

  it('are separate only if no step depends on the shell or rewrites files', () => {
    assert.deepEqual(splitCheckSteps('npm run build && npx vitest run'), ['npm run build', 'npx vitest run']);
    assert.deepEqual(splitCheckSteps('npm test && cd web && { ! grep -q x y || exit 1; } && npm test'), [
      'npm test',
      'cd web && { ! grep -q x y || exit 1; } && npm test',
    ]);
    for (const command of [
      'npm test',
      'cd web && npm test',
      'npm test && npm run lint &',
      'npm test && npm run lint; true',
      'npx eslint --fix . && npm test',
      'npm test && npm run lint || true',
      'npm test -- "a && npm test"',
    ])
      assert.equal(splitCheckSteps(command), null, command);
    assert.deepEqual(
      ['npx tsc --noEmit', 'pytest', 'npx tsc', 'npm run build', 'npx eslint --fix .'].filter(isReadOnlyStep),
      ['npx tsc --noEmit', 'pytest'],
    );
  });

  it('include the type check of a build that fails if tsc does', () => {
    const listImplied = (scripts) => listImpliedCommands('npm run build', scripts);
    assert.deepEqual(listImplied({ build: 'tsc && node copy.js' }), ['npx tsc --noEmit']);
    for (const build of ['tsc -p build.json', 'tsc && node copy.js || true', 'tsc; node copy.js', 'node gen.js && tsc'])
      assert.deepEqual(listImplied({ build }), [], build);
    assert.deepEqual(listImplied({ build: 'tsc', prebuild: 'node gen.js' }), []);
  });
});
