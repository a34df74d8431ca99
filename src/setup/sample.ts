import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { runGit } from '../git/git';
import { readPlans } from '../plans/project';
import { findProgram } from '../process/detach';
import { RalphError } from '../util/errors';
import { getPackagePath } from '../util/package-root';

// Sample commits use a placeholder identity, and must not use the user's signing key or global hooks.
const GIT_CONFIG =
  '[user]\n\tname = Ralph sample\n\temail = sample@example.invalid\n[commit]\n\tgpgSign = false\n[core]\n\thooksPath = .git/hooks\n';

/** Copies the sample to a temporary directory and commits it. With `gate`, its last plan ends with a checkpoint. */
export async function createSample({ gate }: { gate: boolean }): Promise<string> {
  if (!findProgram('node'))
    throw new RalphError('no-node', 'The sample project needs Node.js on the PATH. Install Node.js 26 or later.');
  const root = fs.realpathSync.native(fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-sample-')));
  const project = path.join(root, 'shop');
  await fs.promises.cp(getPackagePath('templates', 'sample'), root, { recursive: true });
  const gatedPlan = gate && readPlans(project).at(-1);
  if (gatedPlan) {
    const checkpoint = fs.readFileSync(path.join(root, 'checkpoint.md'), 'utf8');
    const plan = path.join(project, gatedPlan.path);
    const text = fs.readFileSync(plan, 'utf8').replace('autonomous: true', 'autonomous: false');
    fs.writeFileSync(plan, text.replace('</tasks>', `${checkpoint}\n</tasks>`));
  }
  await runGit(project, ['init', '--quiet', '--initial-branch=main']);
  fs.appendFileSync(path.join(project, '.git', 'config'), GIT_CONFIG);
  await runGit(project, ['add', '--all', '--force']);
  await runGit(project, ['commit', '--quiet', '--message', 'Plan the checkout']);
  return project;
}
