import assert from 'node:assert/strict';
import fs from 'node:fs';
import { parse } from 'yaml';
import { convertForEnterpriseServer } from '../../../src/setup/actions';

const workflow = fs.readFileSync('templates/actions.yml', 'utf8').replace(/\{\{[A-Z]+\}\}/g, '# None');

describe('the workflow', () => {
  it('permits user namespaces in each job that installs the toolchain, and so runs agents', () => {
    const agentJobs = Object.values(parse(workflow).jobs).filter(({ steps }) =>
      steps.some(({ name }) => name === 'Install the toolchain'),
    );
    const findSysctlStep = ({ steps }) =>
      steps.find(({ run }) => /sysctl kernel\.apparmor_restrict_unprivileged_userns=0/.test(run));
    assert.deepEqual(
      agentJobs.map((job) => findSysctlStep(job).if),
      Array(2).fill("runner.environment == 'github-hosted'"),
    );
  });
});

describe('the workflow for GitHub Enterprise Server', () => {
  it('has the same steps, with no anchor and no job.check_run_id', () => {
    const converted = convertForEnterpriseServer(workflow);
    assert.doesNotMatch(converted, /[:-] [&*]\w|check_run_id|ubuntu-latest/);
    const listScripts = (text) => Object.values(parse(text).jobs).map(({ steps }) => steps.map(({ run }) => run));
    assert.deepEqual(listScripts(converted), listScripts(workflow));
  });
});
