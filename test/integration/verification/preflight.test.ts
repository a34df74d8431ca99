import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, buildRoadmapFile, makeProject } from '../../support/project';

describe('the preflight', () => {
  for (const [step, config] of Object.entries({
    'set-up': { worktree: { setup: ['no-such-tool sync'] } },
    validation: { loop: { validation: ['true && no-such-tool run'] } },
  })) {
    it(`starts no planner if the ${step} needs a missing program`, async () => {
      const project = makeProject({ files: buildRoadmapFile('Nothing', 'Nothing'), config });
      assert.match((await project.expect(1, 'run', 'milestone')).run.reason, /no-such-tool is not installed/);
      assert.deepEqual(project.listAgentCalls(), []);
    });
  }

  it('gives a planner a worktree that is set up', async () => {
    const project = makeProject({
      files: buildRoadmapFile('Nothing'),
      config: { worktree: { setup: ['echo ready > installed'] }, loop: { stuckThreshold: 1 } },
      agent: ({ sh }) => void sh('cp installed ../control/seen'),
    });
    await project.expect(1, 'run', 'milestone');
    assert.equal(project.read('seen', project.control), 'ready\n');
  });
});

describe('doctor', () => {
  const findCheck = ({ checks }, checkName: string) => checks.find(({ name }) => name === checkName);

  it('fails if the set-up needs a missing program, and leaves no worktree', async () => {
    const project = makeProject({
      files: { '.gitignore': '.env\n', '.env': 'PROBE_TOKEN=dummy-probe-token\n' },
      config: { worktree: { copy: ['.env'], setup: ['touch junk', 'cat .env; no-such-tool sync'] } },
    });
    const listEntries = () => [
      fs.readdirSync(project.root),
      project.git('worktree', 'list'),
      project.git('status', '-s'),
    ];
    const entriesBefore = listEntries();
    const { status, detail, cure } = findCheck(await project.expect(1, 'doctor'), 'Set-up');
    assert.deepEqual([status, listEntries()], ['error', entriesBefore]);
    assert.match(`${detail} | ${cure}`, /no-such-tool is not installed.* \| Fix it/s);
    assert.match(detail, /PROBE_TOKEN=\[REDACTED\]/);
  });

  it("searches for the validation's programs after the set-up, with the copied files", async () => {
    const project = makeProject({
      files: { '.gitignore': 'local.env\n' },
      config: { loop: { validation: ['frobnicate'] } },
    });
    project.env.PATH += `:${project.control}`;
    assert.match(findCheck(await project.expect(1, 'doctor'), 'Validation').detail, /frobnicate is not installed/);
    project.write({ 'local.env': '' });
    const setup = ['test -f local.env && ln -s "$(type -P true)" ../control/frobnicate'];
    project.configure({ loop: { validation: ['frobnicate'] }, worktree: { copy: ['local.env'], setup } });
    assert.equal(findCheck(await project.expect(0, 'doctor'), 'Validation').detail, 'frobnicate');
  });

  it('suggests `run milestone` for a roadmap with no plans', async () => {
    const result = await makeProject({ files: buildRoadmapFile('Nothing') }).expect(0, 'doctor');
    assert.match(findCheck(result, 'Plans').cure, /run milestone/);
  });
});

describe('a merge that changes a manifest', () => {
  async function mergeManifest(manifest: object) {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        'web/package.json': '{}',
        'web/package-lock.json': '{}',
        'manifest.json': JSON.stringify(manifest),
      },
      config: { worktree: { setup: [] } },
      agent: ({ honest, sh }) => (honest(), void sh('cp manifest.json web/package.json')),
    });
    return (await project.expect(0, 'run', '02-01', '--merge', '--allow-unverified')).run;
  }

  it('says how to install a new dependency', async () => {
    const { reason, notices } = await mergeManifest({ dependencies: { leftpad: '1' } });
    for (const message of [reason, notices.join()])
      assert.match(message, /web\/package\.json\. Install them in your checkout: run `\(cd web && npm ci\)`/);
  });

  it('says nothing of another field', async () => {
    assert.doesNotMatch((await mergeManifest({ version: '2.0.0' })).reason, /Install/);
  });
});
