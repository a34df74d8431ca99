import assert from 'node:assert/strict';
import { listRequiredPrograms } from '../../../src/shell/required-programs';

const CASES: [string, string[]][] = [
  ["(cd './back end' && CI=1 uv run pytest) | tee log", ['cd', 'uv', 'tee']],
  ['python3 -m pytest', ['python3 pytest']],
  ['PYTHONPATH=lib python3 -m pytest', ['python3']],
  ['./gradlew test; $RUNNER; /opt/bin/lint', ['/opt/bin/lint']],
  ['make; ruff check || true', ['make']],
  ['if command -v ruff; then ruff check; fi', []],
  ['. .venv/bin/activate && pytest', []],
  ['PATH=bin:$PATH lint', []],
  ['pip install ruff && ruff check', []],
  ['echo "unclosed', []],
];

describe('listRequiredPrograms', () => {
  for (const [command, expected] of CASES) {
    it(`reads \`${command}\``, () => {
      const required = listRequiredPrograms(command).map((entry) => Object.values(entry).join(' '));
      assert.deepEqual(required, expected);
    });
  }
});
