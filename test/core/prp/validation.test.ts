import assert from 'node:assert/strict';
import { parseArtifact } from '../../../src/prp/parse';

const buildBashFence = (...lines) => ['```bash', ...lines, '```'].join('\n');
const parseLevels = (...lines) => parseArtifact('.claude/PRPs/plans/a.plan.md', lines.join('\n')).validation;
const parseCommands = (...lines) =>
  parseLevels('## Validation Commands', buildBashFence(...lines))[0].commands.map(({ command }) => command);

describe("a plan's validation", () => {
  it('comes from the shell fences of that section alone', () => {
    const parsedLevels = parseLevels(
      ...['## Best Practices Validation', buildBashFence('npm run wrong')],
      ...['### Task 1: Add', '#### Validation', buildBashFence('npm run wrong')],
      ...['## Validation Commands', '### Level 1: STATIC', buildBashFence('npm run lint', 'npm audit || true')],
      ...['```ts\nnpm run wrong\n```', '**EXPECT**: `npm run wrong`'],
      ...['### Level 4: DATABASE', '- [ ] Look at the table'],
      ...['### Level 5: BROWSER_VALIDATION', buildBashFence('npm run wrong')],
      ...['### Manual Verification', '#### First', buildBashFence('npm run wrong')],
      ...['## Notes', buildBashFence('npm run wrong')],
    );
    assert.deepEqual(parsedLevels, [
      {
        title: 'Level 1: STATIC',
        commands: [
          { command: 'npm run lint', evidence: true },
          { command: 'npm audit || true', evidence: false },
        ],
      },
      { title: 'Level 4: DATABASE', commands: [] },
      { title: 'Level 5: BROWSER_VALIDATION', commands: [] },
      { title: 'Manual Verification', commands: [] },
    ]);
  });

  it('drops comments and prompts, and keeps continued lines together', () => {
    assert.deepEqual(
      parseCommands(
        "# It's first",
        '$ npm test   # all',
        'grep "a  #b" x.md',
        'npm ci && # then',
        '  npm run lint \\',
        '  --silent',
      ),
      ['npm test', 'grep "a  #b" x.md', 'npm ci &&\n  npm run lint \\\n  --silent'],
    );
  });

  it('keeps a loop, a quoted script and a here-document whole', () => {
    const whole = [
      'for f in *.js; do\n node --check "$f"\ndone',
      'node -e "\n  require(\'./a\')\n"',
      "python3 - <<'END'\n# it's {here}\nprint(1)\nEND",
    ];
    assert.deepEqual(parseCommands(...whole, 'npm test'), [`set -e\n${whole[0]}`, ...whole.slice(1), 'npm test']);
  });

  it('carries a cd or an export to the lines after it', () => {
    assert.deepEqual(parseCommands('set -e', 'cd web', 'npm test', 'export CI=1', 'cd ../api', 'go test ./...'), [
      'cd web && npm test',
      'cd web && export CI=1 && cd ../api && go test ./...',
    ]);
    assert.deepEqual(parseCommands('cd web && npm test', 'cd api && npm test'), [
      'cd web && npm test',
      'cd api && npm test',
    ]);
  });

  it('runs a whole block in the directory of a preceding cd', () => {
    const loop = 'for f in *.js; do\n node --check "$f"\ndone';
    assert.deepEqual(parseCommands('cd web', loop), [`cd web && {\nset -e\n${loop}\n}`]);
  });

  it('keeps an exit code with the line that reads it', () => {
    assert.deepEqual(parseCommands('node cli.js --bad', 'test $? -eq 2'), [
      'set -e\nnode cli.js --bad && :\ntest $? -eq 2',
    ]);
  });

  it('leaves out a search that should find nothing, and a fence that is not shell', () => {
    const script = [
      'grep -r TODO src # should return nothing',
      '# Expect no matches',
      'rg old src',
      '# The empty cart',
      'npm test',
    ];
    assert.deepEqual(parseCommands(...script), ['npm test']);
    assert.deepEqual(parseCommands('npm test', 'echo "open'), []);
  });

  it('drops only the line that has non-shell text, and tolerates any nesting depth', () => {
    assert.deepEqual(parseCommands('make verify (lint and test)', 'cat <your file>', 'npm test'), ['npm test']);
    assert.deepEqual(parseCommands('$('.repeat(5000)), []);
  });

  it('omits placeholders, but not braces that are shell syntax', () => {
    assert.deepEqual(
      parseCommands('{runner} run lint', 'npm test {path/to/tests}', 'npm test <file>', 'cd {app}', 'npm test'),
      [],
    );
    const kept = [
      'test -d ${HOME}',
      'ls src/{a,b}.ts',
      "awk '{print}' a.txt",
      'git diff HEAD@{u}',
      'grep "<div>" a.html',
    ];
    assert.deepEqual(parseCommands(...kept), kept);
  });

  it('leaves out servers, watchers and what needs them', () => {
    const servers = [
      'npm run dev',
      'PORT=1 pnpm --filter web start',
      'cd web && npx vite',
      'uv run uvicorn app:app',
      'node server.js &',
    ];
    const rest = [
      'PID=$!',
      'sleep 3',
      'curl -s "http://localhost:3000/a" | jq .',
      'kill $PID',
      'npx jest --watch',
      'docker compose up',
    ];
    assert.deepEqual(parseCommands(...servers, ...rest), []);
    const kept = [
      'npx vite build',
      'npx vitest run',
      'pnpm --filter dev test',
      'npm test -- start',
      'npx jest --watchAll=false',
      'grep "npm start" README.md',
    ];
    assert.deepEqual(parseCommands(...kept), kept);
  });
});
