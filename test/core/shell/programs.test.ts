import assert from 'node:assert/strict';
import { hasExternalEffects } from '../../../src/shell/external-effects';
import { hasSamePrograms } from '../../../src/shell/same-programs';

// These commands are only read. None is run.
describe('hasExternalEffects', () => {
  for (const command of [
    'npx prisma migrate dev',
    'pnpm prisma db push',
    'cd api && uv run alembic upgrade head',
    'python3 manage.py migrate',
    'bin/rails db:reset',
    'CI=1 timeout 60 docker compose up -d',
    'npm run deploy:staging',
    'make build deploy',
    'bash scripts/deploy.sh',
    'node scripts/run-migrations.js',
    'test "$(curl -s localhost:3000)" = ok',
    `bash -c 'ls && git push'`,
    `node -e "fetch('http://localhost')"`,
    'npm ci && npm test',
    'pnpm --filter web add zod',
    'yarn',
    'python -m pip install -e .',
    'python -m alembic upgrade head',
    'npx -y some-tool',
    'find . -name "*.sql" -exec psql -f {} \\;',
    'ls | xargs -n 1 kubectl apply -f',
    'echo x >> ~/.profile',
    '$TOOL test',
    'echo "open',
  ]) {
    it(`is true of ${command}`, () => assert.equal(hasExternalEffects(command), true));
  }

  for (const command of [
    'npm test',
    'npx vitest run src/migrate.test.ts',
    'uv run pytest tests/test_deploy.py -k install',
    'grep -q "docker compose" README.md && test -f scripts/deploy.sh',
    'grep -q https://example.com a.md',
    'node --check scripts/deploy.js',
    'go test ./migrations/...',
    'cargo build --release',
    'npx prisma validate',
    'git diff --stat > /dev/null',
    'yarn vitest run deploy',
  ]) {
    it(`is false of ${command}`, () => assert.equal(hasExternalEffects(command), false));
  }

  it('follows package scripts and their hooks, even in a cycle', () => {
    const scripts = { test: 'npm run unit', unit: 'npm test', pree2e: 'npm run up', up: 'docker ps', all: 'run-s u*' };
    const hasEffects = (command) => hasExternalEffects(command, scripts);
    assert.deepEqual(['npm test', 'npm run e2e', 'yarn up', 'pnpm all'].map(hasEffects), [false, true, true, true]);
  });
});

describe('hasSamePrograms', () => {
  for (const [original, proposed] of [
    ['npx vitest run a.test.ts -x', 'npx vitest run a.test.ts --bail 1'],
    ['cd web && npm test -- -x', 'cd apps/web && npm run test -- --bail=1'],
    ['uv run pytest tests/a.py -x', 'uv run pytest tests/unit/a.py'],
    ['go test ./pkg -run A', 'go test ./pkg/... -run "TestA|TestB"'],
    ['node --test test/', 'node --test test/*.js'],
    ['node check.js --fast', 'node check.js'],
    ['test -f a.js && grep -q total a.js', 'test -f src/a.js && grep -qi "total(" src/a.js'],
    [`bash -c 'npx jest -x'`, `bash -c 'npx jest --bail'`],
  ]) {
    it(`allows ${proposed}`, () => assert.equal(hasSamePrograms(original, proposed), true));
  }

  for (const [original, ...proposals] of [
    ['npx vitest run -x', 'npx jest', 'npx -p other vitest run', 'npx vitest@1 run', 'true', '', 'npx vitest "run'],
    ['npx vitest run -x', 'npx vitest run || true', 'npx vitest run; true', 'npx vitest run &', '! npx vitest run'],
    ['npx vitest run -x', 'npx vitest run | cat', 'npx vitest run > a.js', 'npx vitest run $(ls)', 'npx vitest $X'],
    [
      'npx vitest run -x',
      'npx vitest --help',
      'npx vitest run --passWithNoTests',
      'npx vitest run -u',
      'npx vitest list',
    ],
    ['npx vitest run -x', 'A=1 npx vitest run', 'npx vitest run --config=x.js', 'npx vitest run ../other'],
    ['npm run test', 'npm run build', 'npm test --prefix other', 'npm test --if-present', 'npm test --script-shell=x'],
    ['npm test && npm run lint', 'npm test', 'npm test || npm run lint'],
    [`bash -c 'npm test'`, `bash -c 'true'`, `bash -c 'npm test --help'`, 'bash other.sh'],
    ['node check.js', 'node other.js', 'node -e 0', 'node -r ./x.js check.js', './node check.js'],
    ['node -e "require(1)"', 'node -e "0"'],
    ['python -m pytest', 'python -m this', 'python -m pytest --co'],
    ['go test ./...', 'go vet ./...', 'go test -exec x ./...'],
    ['make test', 'make clean', 'make -n test', 'make test CC=x'],
    ['grep -q total a.js', 'grep -q "" a.js', 'grep -q ".*" a.js', 'grep -qv total a.js'],
    ['test -f a.js', 'test -n a.js', 'test ! -f a.js'],
    ['rm -f a.log && ls', 'rm -rf src && ls'],
    ['curl localhost:1', 'curl localhost:2'],
  ]) {
    for (const proposed of proposals) {
      it(`refuses ${proposed} for ${original}`, () => assert.equal(hasSamePrograms(original, proposed), false));
    }
  }
});
