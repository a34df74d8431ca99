import * as vscode from 'vscode';
import type { Run } from '../../runs/model/model';
import type { RequestOf, TargetRef } from '../../runs/policy/requests';
import { findRunTarget } from '../../runs/policy/targets';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import { formatRewindDetail } from '../state/dialogs';
import { escapeUiText, formatRunName } from '../state/labels';
import { requireConfirmation, runWithCancel, runWithSpinner } from '../ui/messages';
import { askForText } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import { type Chooser, pickOne } from './chooser';
import { saveWorktreeEdits } from './open-worktrees';
import { requireClient, savePlans, sendRequest } from './send';

/** The execution host of a run's agents. If `on` is omitted, a started run continues on its previous host. */
export type HostOption = Pick<RequestOf<'start'>, 'on'>;

/** The refusals that the user can override, each with its question and the option that overrides it. */
const CONFIRMATIONS = new Map([
  ['would-publish', { question: 'Publish the run of', button: 'Publish', option: { publish: true } }],
  ['may-be-finished', { question: 'Run', button: 'Run Anyway', option: { unfinished: true } }],
]);

/** Resolves to the run's id, unless there was nothing to run. */
export async function startRun(
  project: Project,
  target: TargetRef,
  name: string,
  options: Run['options'] & Pick<RequestOf<'start'>, 'unfinished'>,
): Promise<string | undefined> {
  const client = await requireClient(project);
  await savePlans(project);
  const request = { type: 'start', project: client.project, target, merge: false, allowUnverified: false } as const;
  const title = options.on === 'actions' ? `Sending ${name} to GitHub Actions` : `Starting ${name}`;
  try {
    return (await runWithCancel(title, (signal) => sendRequest(project, { ...request, ...options }, signal))).runs[0];
  } catch (error) {
    const confirmation = CONFIRMATIONS.get(getErrorCode(error) ?? '');
    if (!confirmation) throw error;
    await requireConfirmation(`${confirmation.question} ${name}?`, getErrorMessage(error), confirmation.button);
    return startRun(project, target, name, { ...options, ...confirmation.option });
  }
}

/** Starts the named run again if it is a New Task or a queue, which no plan or phase stands for. Resolves to whether it is. */
async function restartNamedRun(chooser: Chooser, hostOption: HostOption): Promise<boolean> {
  if (!chooser.target?.runId) return false;
  const project = await chooser.chooseProject();
  const run = chooser.findNamedRun(project);
  const target = run && findRunTarget(run);
  if (target) await startRun(project, target, formatRunName(run), hostOption);
  return target !== undefined;
}

export async function startLoop(chooser: Chooser, hostOption: HostOption = {}): Promise<void> {
  if (await restartNamedRun(chooser, hostOption)) return;
  const { project, plan } = await chooser.choosePlan('start', 'start');
  await startRun(project, { kind: 'plan', path: plan.path }, plan.id, hostOption);
}

export async function runPhase(chooser: Chooser, hostOption: HostOption = {}): Promise<void> {
  if (await restartNamedRun(chooser, hostOption)) return;
  const { project, phase } = await chooser.choosePhase('runPhase', 'run');
  await startRun(project, { kind: 'phase', path: phase.folder }, `phase ${phase.number}`, hostOption);
}

export async function pauseLoop(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('pause', 'pause');
  await runWithSpinner(`Pausing ${formatRunName(run)} after this iteration`, () =>
    sendRequest(project, { type: 'pause', run: run.id }),
  );
}

export async function resumeLoop(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('resume', 'resume');
  await saveWorktreeEdits(project, [run]);
  await savePlans(project);
  await runWithSpinner(`Resuming ${formatRunName(run)}`, () => sendRequest(project, { type: 'resume', run: run.id }));
}

export async function stopLoop(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('stop', 'stop');
  await runWithSpinner(`Stopping ${formatRunName(run)}`, () => sendRequest(project, { type: 'stop', run: run.id }));
}

export async function retryNow(chooser: Chooser): Promise<void> {
  const { project } = await chooser.chooseRun('retry', 'retry', 'No run is waiting for a usage limit.');
  await sendRequest(project, { type: 'retry' });
}

export async function sendNote(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('note', 'send a note to');
  const text = await askForText({
    title: escapeUiText(`Note for ${formatRunName(run)}`),
    prompt: 'The next iteration gets this note in its prompt.',
    placeHolder: 'Use the existing logger instead of adding one',
    validateInput: (value) => (value.trim() ? null : 'Type a note, or press Escape.'),
  });
  await sendRequest(project, { type: 'note', run: run.id, text });
}

export async function rewindRun(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun(
    'rewind',
    'rewind',
    'There is no run to rewind. A running one must be paused first.',
  );
  const fullRun = project.run(run.id);
  if (!fullRun) throw new vscode.CancellationError();
  const accepted = fullRun.iterations.filter(({ commit, rewound }) => commit && !rewound);
  const choices = [
    ...accepted.reverse().map(({ number, title }) => ({
      number,
      label: `Iteration ${number}`,
      description: escapeUiText(toSingleLine(title)),
    })),
    { number: 0, label: 'The start', description: 'Before the first task' },
  ];
  const iteration = chooser.target?.iteration ?? (await pickOne(choices, 'Which is the last work to keep?', '')).number;
  await requireConfirmation(
    `Rewind ${formatRunName(run)} to ${iteration ? `iteration ${iteration}` : 'its start'}?`,
    formatRewindDetail(fullRun, iteration),
    'Rewind',
  );
  await runWithSpinner(`Rewinding ${formatRunName(run)}`, () =>
    sendRequest(project, { type: 'rewind', run: run.id, iteration }),
  );
}
