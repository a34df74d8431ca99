// The test that every release's stored scenarios share: restore the project, compare the status, and finish the run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { updateConfig } from '../../../src/config/edit';
import { layout } from '../../../src/runs/journal/layout';
import { finishRun, undoMergeAndClean } from './finish';
import { setUpScenario } from './harness';
import { restoreSnapshot } from './snapshot';
import { loadScenario } from './store';

/** Uses the fake's `add` functions, so that its id counter advances past the stored ids. */
function restoreGitHub(github, { comments, pulls, checks = [], lineComments = [] }) {
  for (const { issue, author, body } of comments) github.addComment(issue, author, body);
  for (const check of checks) github.addCheck(check.sha, check.name, check.conclusion, check);
  for (const comment of lineComments) Object.assign(github.addLineComment(), comment);
  github.pulls.push(...pulls);
}

async function restoreScenario(mochaContext, version, scenario) {
  const { project, github } = await setUpScenario(mochaContext, scenario);
  const stored = loadScenario(version, scenario.name);
  restoreSnapshot(project, stored);
  if (github) restoreGitHub(github, stored.github);
  return { project, github, storedRuns: JSON.parse(stored.status.replaceAll('<ROOT>', project.root)).runs };
}

/** Returns `current` without the keys that are absent from `before`. */
function pickMatchingKeys(before, current) {
  if (Array.isArray(before) && Array.isArray(current))
    return current.map((element, index) => pickMatchingKeys(before[index], element));
  if (!before || !current || typeof before !== 'object') return current;
  return Object.fromEntries(Object.keys(before).map((key) => [key, pickMatchingKeys(before[key], current[key])]));
}

/** With the release's summary caches, and from the journals alone. */
async function assertStatusMatches(project, storedRuns) {
  const assertStatus = async () =>
    assert.deepEqual(pickMatchingKeys(storedRuns, (await project.expect(0, 'status')).runs), storedRuns);
  await assertStatus();
  const caches = storedRuns
    .map(({ id }) => layout.getSummaryPath(project.state, id))
    .filter((file) => fs.existsSync(file));
  caches.forEach((file) => fs.renameSync(file, `${file}.away`));
  await assertStatus();
  caches.forEach((file) => fs.renameSync(`${file}.away`, file));
}

const readJournals = (project, runs) =>
  runs.map(({ id }) => fs.readFileSync(layout.getJournalPath(project.state, id), 'utf8'));

const listAgentStages = (project) =>
  project.listEvents().flatMap(({ type, stage }) => (type === 'iteration-started' ? stage : []));

export function defineScenarioTests(version, scenarios) {
  for (const scenario of scenarios) {
    it(`opens and finishes: ${scenario.name}`, async function () {
      const { project, github, storedRuns } = await restoreScenario(this, version, scenario);
      // A partial merge is a second root run, and is newer than its milestone.
      const root = storedRuns.findLast(({ parent }) => !parent);
      assert.deepEqual([root.state, root.gate?.kind], [scenario.state, scenario.gate]);
      await assertStatusMatches(project, storedRuns);

      // The upgrade step for a `command` agent that writes outside its worktree.
      updateConfig(project.dir, 'agent', { sandbox: false });
      const [before, agents] = [readJournals(project, storedRuns), listAgentStages(project)];
      const finish = scenario.finish ?? (scenario.state === 'merged' ? undoMergeAndClean : finishRun);
      await finish({ project, github, scenario, root, storedRuns });
      assert.deepEqual(listAgentStages(project), [...agents, ...scenario.agents]);
      readJournals(project, storedRuns).forEach((current, index) =>
        assert.ok(current.startsWith(before[index]), 'only appended to'),
      );
    });
  }
}
