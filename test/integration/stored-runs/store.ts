// The stored scenarios: one JSON file each, with long strings that occur more than once in shared.json.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { writeFiles } from '../../support/temp';

const FIXTURES = path.resolve(__dirname, '../../fixtures');
const MIN_SHARED_LENGTH = 40;

const readFixture = (version, name, reviver?) =>
  JSON.parse(fs.readFileSync(path.join(FIXTURES, version, 'scenarios', `${name}.json`), 'utf8'), reviver);

export const hasScenarios = (version) => fs.existsSync(path.join(FIXTURES, version, 'scenarios'));

export function loadScenario(version, name) {
  const shared = readFixture(version, 'shared');
  return readFixture(version, name, (_key, value) => (/^@\w{8}$/.test(value) && shared[value]) || value);
}

export function saveScenarios(version, scenarios) {
  const [seen, shared] = [new Set(), {}];
  const computeKey = (text) => `@${createHash('sha1').update(text).digest('hex').slice(0, 8)}`;
  const isLong = (value) => typeof value === 'string' && value.length >= MIN_SHARED_LENGTH;
  JSON.stringify(scenarios, (_key, value) => {
    if (isLong(value) && seen.has(value)) shared[computeKey(value)] = value;
    seen.add(value);
    return value;
  });
  const replaceSharedText = (_key, value) => (isLong(value) && computeKey(value) in shared ? computeKey(value) : value);
  const directory = path.join(FIXTURES, version, 'scenarios');
  writeFiles(directory, { 'shared.json': `${JSON.stringify(shared, null, 1)}\n` });
  for (const [name, scenario] of Object.entries(scenarios))
    writeFiles(directory, { [`${name}.json`]: `${JSON.stringify(scenario, replaceSharedText, 1)}\n` });
}
