// Runs a release through its scenarios, and stores what it wrote in test/fixtures/<version>/scenarios/. Add the
// release to SCENARIOS_BY_VERSION, and run this once:
//
//   node --require tsx/cjs test/integration/stored-runs/record.ts <the release's dist/cli.js> <version>
import assert from 'node:assert/strict';
import os from 'node:os';
import path from 'node:path';
import { listProcessesUnder } from '../../support/project';
import { runCleanUps, waitUntil } from '../../support/temp';
import { setUpScenario } from './harness';
import { SCENARIOS } from './scenarios';
import { SCENARIOS_0_2_0 } from './scenarios-0.2.0';
import { SCENARIOS_0_3_0 } from './scenarios-0.3.0';
import { snapshotProject } from './snapshot';
import { hasScenarios, saveScenarios } from './store';

const SCENARIOS_BY_VERSION = { '0.1.0': SCENARIOS, '0.2.0': SCENARIOS_0_2_0, '0.3.0': SCENARIOS_0_3_0 };

const [cli, version] = process.argv.slice(2);
const MACHINE_PATHS = [os.tmpdir(), os.homedir(), process.execPath, process.cwd(), path.dirname(cli)];

async function recordScenario(scenario) {
  const { project, github } = await setUpScenario(null, scenario, cli);
  await scenario.prepare(project, scenario.start, github);
  await waitUntil(() => !project.findRunner(), 'the runner to exit');
  const { stdout } = await project.expect(0, 'status');
  const stored = {
    status: stdout.replaceAll(project.root, '<ROOT>').replace(/\n */g, ''),
    github: github && {
      comments: github.comments,
      pulls: github.pulls,
      checks: github.checks,
      lineComments: github.lineComments,
    },
    ...snapshotProject(project),
  };
  project.raise('go');
  await waitUntil(() => !listProcessesUnder(project.root).length, 'every process to end');
  for (const directory of MACHINE_PATHS)
    assert.ok(!JSON.stringify(stored).includes(directory), `it names ${directory}`);
  return stored;
}

async function main() {
  assert.ok(!hasScenarios(version), `test/fixtures/${version}/scenarios exists, and must not be re-recorded`);
  const scenarios = {};
  for (const scenario of SCENARIOS_BY_VERSION[version]) {
    console.log(scenario.name);
    scenarios[scenario.name] = await recordScenario(scenario).finally(runCleanUps);
  }
  saveScenarios(version, scenarios);
}

void main();
