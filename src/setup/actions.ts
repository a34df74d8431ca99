// Writes the GitHub Actions workflow for remote runs, and diagnoses problems with its setup.
import fs from 'node:fs';
import path from 'node:path';
import { type Node, parseDocument, visit } from 'yaml';
import { type AgentRequirements, listAgentRequirements } from '../agents/requirements';
import { loadConfig } from '../config/load';
import type { Config } from '../config/schema';
import { findRepository, readRemoteSettings } from '../git/repository';
import { WORKFLOW_FILE } from '../github/actions';
import type { Tracker } from '../github/client';
import { selectRemotes } from '../github/remotes';
import { isGitHubHosted, readRemote, resolveHost } from '../github/repository';
import { fillTemplate } from '../prompts/template';
import { RalphError } from '../util/errors';
import { readText, writeFileAtomic } from '../util/files';
import { formatList } from '../util/format';
import { getPackagePath } from '../util/package-root';

export const WORKFLOW_PATH = `.github/workflows/${WORKFLOW_FILE}`;

const SANDBOX_INSTALL = ['sudo apt-get update && sudo apt-get install --yes bubblewrap socat'];

function renderWorkflow(config: Config): string {
  const requirements = listAgentRequirements(config);
  const install = [
    ...requirements.map(({ npmPackage }) =>
      npmPackage ? `npm install --global ${npmPackage}` : ': # Install your agent',
    ),
    ...(config.agent.sandbox ? SANDBOX_INSTALL : []),
  ];
  const secrets = [...new Set(requirements.flatMap((requirement) => requirement.secrets))].map(
    (name) => `${name}: \${{ secrets.${name} }}`,
  );
  const formatYamlBlock = (lines: string[]): string => [...new Set(lines)].join(`\n${' '.repeat(10)}`);
  const values = {
    INSTALL: formatYamlBlock(install),
    SECRETS: formatYamlBlock(secrets) || "# Your agent's key: NAME: ${{ secrets.NAME }}",
  };
  return fillTemplate(readText(getPackagePath('templates', 'actions.yml')) ?? '', values, 'actions.yml');
}

/** GitHub Enterprise Server has no YAML anchors, no `job.check_run_id` and no hosted runners. */
export function convertForEnterpriseServer(workflow: string): string {
  const document = parseDocument(
    workflow.replace(/^.*job\.check_run_id.*\n/m, '').replaceAll('ubuntu-latest', 'self-hosted'),
  );
  visit(document, { Alias: (_key, alias) => alias.resolve(document)?.clone() as Node | undefined });
  visit(document, { Value: (_key, node) => void delete node.anchor });
  return document.toString({ lineWidth: 0 });
}

async function isEnterpriseServer(projectRoot: string): Promise<boolean> {
  const remote = readRemote(selectRemotes(await readRemoteSettings(projectRoot), null).pushUrl ?? '');
  const host = remote && (await resolveHost(remote, projectRoot));
  return Boolean(host && !isGitHubHosted(host));
}

/** Writes the workflow unless it exists. Resolves to its path and the user's next steps. */
export async function initActions(projectRoot: string): Promise<{ file: string; messages: string[] }> {
  const config = loadConfig(projectRoot);
  const file = path.join((await findRepository(projectRoot)).root, WORKFLOW_PATH);
  const isNew = !fs.existsSync(file);
  const workflow = renderWorkflow(config);
  if (isNew)
    writeFileAtomic(file, (await isEnterpriseServer(projectRoot)) ? convertForEnterpriseServer(workflow) : workflow);
  const secrets = listAgentRequirements(config).flatMap(({ secrets: [first] }) =>
    first ? `\`gh secret set ${first}\`` : [],
  );
  const messages = [
    isNew ? `Wrote ${WORKFLOW_PATH}.` : `${WORKFLOW_PATH} is there already, and is left as it is.`,
    "Add your project's toolchain to it, and push it to the default branch.",
    secrets.length ? `Give the agent its key: ${formatList(secrets)}.` : "Add your agent's key to it, as a secret.",
  ];
  return { file, messages };
}

/** Rejects with every problem that would block a run. Resolves to the repository's visibility and default branch. */
export async function requireActions(tracker: Tracker): Promise<{ isPublic: boolean; defaultBranch: string }> {
  const { owner, name } = tracker.headRepository;
  const [repository, state] = await Promise.all([tracker.actions.getRepository(), tracker.actions.findWorkflowState()]);
  const errors = [
    repository.permissions?.push === false && `You may not push to ${owner}/${name}. Ask for write access.`,
    (state === null || state === 'deleted') &&
      `${WORKFLOW_PATH} is not on ${repository.default_branch} at GitHub. Write it with \`ralph-worktrees actions init\`, then commit and push it.`,
    state?.startsWith('disabled') && `The workflow is disabled. Run \`gh workflow enable ${WORKFLOW_FILE}\`.`,
  ].filter(Boolean);
  if (errors.length) throw new RalphError('actions', errors.join(' '));
  return { isPublic: !repository.private, defaultBranch: repository.default_branch };
}

/**
 * Returns the default secret name of each agent that has none of its secrets. Null if GitHub does not list the secrets.
 */
export async function findMissingSecrets(tracker: Tracker, config: Config): Promise<string[] | null> {
  const existingSecrets = await tracker.actions.listSecretNames();
  const isMissingSecret = ({ secrets }: AgentRequirements): boolean =>
    !secrets.some((name) => existingSecrets?.includes(name));
  return (
    existingSecrets &&
    listAgentRequirements(config).flatMap((requirements) =>
      isMissingSecret(requirements) ? requirements.secrets.slice(0, 1) : [],
    )
  );
}
