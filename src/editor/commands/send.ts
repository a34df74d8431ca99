import path from 'node:path';
import * as vscode from 'vscode';
import type { Client } from '../../client/client';
import { CONFIG_FILE } from '../../config/schema';
import { findRepository } from '../../git/repository';
import { isPlanning } from '../../plans/formats/registry';
import { layout } from '../../runs/journal/layout';
import { watchUntil } from '../../runs/journal/watch';
import type { Run, RunSummary } from '../../runs/model/model';
import { isActive } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import type { Reply, Request } from '../../runs/policy/requests';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { getPlanSourceDirectory } from '../state/project-state';
import { findPlanErrorLocation } from '../state/targets';
import { showNotification } from '../ui/messages';
import { toLineRange } from '../ui/ranges';
import { log } from '../workspace/log';
import type { Project } from '../workspace/project';
import { askForSandboxChoice } from './sandbox-setup';

const POLL_INTERVAL_MS = 200;

export function requireTrust(): void {
  if (vscode.workspace.isTrusted) return;
  throw new RalphError('untrusted', 'Ralph runs nothing in Restricted Mode. Trust this folder first.');
}

/** Returns the project's client. Rejects with the reason if it has none. */
export async function requireClient(project: Project): Promise<Client> {
  if (project.client) return project.client;
  requireTrust();
  await findRepository(project.root);
  throw new RalphError('no-record', `The runs of ${project.name} cannot be read. The log says why.`);
}

/** The runner reads plans and settings from disk, so unsaved edits must be saved first. */
export async function savePlans(project: Project): Promise<void> {
  const unsaved = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => {
    const file = isDirty && uri.scheme === 'file' ? project.findRelativePath(uri) : null;
    return file === CONFIG_FILE || (file !== null && isPlanning(file));
  });
  await Promise.all(unsaved.map(async (document) => document.save()));
  await project.refresh();
}

export function getSourcePlanUri(project: Project, planPath: string): vscode.Uri {
  const directory = getPlanSourceDirectory(project, planPath);
  return directory === project.root ? project.toUri(planPath) : vscode.Uri.file(path.join(directory, planPath));
}

/** Opens the plan that `refusal` names, at its first error. */
async function showPlanError(project: Project, refusal: string): Promise<void> {
  const location = findPlanErrorLocation(refusal);
  if (!location) return;
  const selection = toLineRange(location.line);
  await vscode.commands.executeCommand('vscode.open', getSourcePlanUri(project, location.planPath), { selection });
}

/**
 * The runner refused a request because a worktree's copy of a plan is modified. Opens a diff of that copy and the
 * source plan.
 */
async function showPlanCopies(project: Project, refusal: string): Promise<void> {
  const getWorktreePlanPath = (run: RunSummary): string => path.join(getProjectDirectory(run), run.plan?.path ?? '');
  const run = project.runs.find(
    (candidate) => candidate.plan && candidate.hasWorktree && refusal.includes(getWorktreePlanPath(candidate)),
  );
  if (!run?.plan) return;
  const title = `${run.plan.id}: the worktree's copy ↔ the source plan`;
  const sourcePlanUri = getSourcePlanUri(project, run.plan.path);
  await vscode.commands.executeCommand('vscode.diff', vscode.Uri.file(getWorktreePlanPath(run)), sourcePlanUri, title);
}

/** Sends `request` and shows the reply's messages to the user. */
export async function sendRequest(project: Project, request: Request, signal?: AbortSignal): Promise<Reply> {
  const client = await requireClient(project);
  log.info(`${project.name}: ${JSON.stringify(request)}`);
  const reply = await client.send(request, signal).catch(async (error: unknown) => {
    if (getErrorCode(error) === 'plan-copy') await showPlanCopies(project, getErrorMessage(error));
    if (getErrorCode(error) === 'bad-plan') await showPlanError(project, getErrorMessage(error));
    if (getErrorCode(error) !== 'sandbox') throw error;
    await askForSandboxChoice(project.root, getErrorMessage(error));
    return client.send(request, signal);
  });
  const level = reply.messages.some((message) => message.startsWith('Warning:')) ? 'warning' : 'info';
  if (reply.messages.length) showNotification(level, reply.messages.join(' '));
  return reply;
}

/** Resolves to the run once it is idle or `shouldStopWaiting` returns true. Null if the run no longer exists. */
export async function waitForOutcome(
  project: Project,
  runId: string,
  shouldStopWaiting?: (run: Run) => boolean,
): Promise<Run | null> {
  const { stateDirectory } = await requireClient(project);
  const listDirectories = (): string[] => [layout.getRunDirectory(stateDirectory, runId)];
  return watchUntil(listDirectories, POLL_INTERVAL_MS, () => {
    const run = project.run(runId);
    return !run || !isActive(run) || shouldStopWaiting?.(run) ? run : undefined;
  });
}
