// Executes the intents that a webview sends. An intent carries ids, and each id is resolved again here.
import path from 'node:path';
import { getRoadmapPath } from '../../plans/formats/gsd/paths';
import { readRoadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Run } from '../../runs/model/model';
import { findOpenGate } from '../../runs/model/questions';
import { listReviewItems } from '../../runs/model/review-items';
import { findWorktreeOwner, listChildIds } from '../../runs/model/tree';
import { RalphError } from '../../util/errors';
import { isInside } from '../../util/files';
import { formatList } from '../../util/format';
import type { Intent, PanelTarget } from '../../webview/protocol/messages';
import type { Control } from '../../webview/protocol/views';
import { PLANNING } from '../../worktrees/overlay-paths';
import type { CommandName } from '../state/commands';
import { findPhaseRun } from '../state/lookups';
import { getPlanSourceDirectory } from '../state/project-state';
import { findRoadmapPhaseRun, findRoadmapRun, listRoadmapPhasePlans } from '../state/roadmap';
import { findDiffRange } from './changes';
import { findGateDiff } from './conflict-edits';
import { getRunFilesDirectory, resolveFileInside } from './documents';
import type { PanelHost, PanelProject, Workbench } from './host';
import { requireRun } from './subject';

const CONTROL_COMMANDS: Record<Control, CommandName> = {
  start: 'startLoop',
  pause: 'pauseLoop',
  stop: 'stopLoop',
  resume: 'resumeLoop',
  accept: 'acceptTask',
  skip: 'skipPlan',
  discard: 'discardRun',
  retry: 'retryNow',
  merge: 'merge',
  pr: 'createPullRequest',
  undo: 'undoMerge',
  clean: 'cleanUp',
  editPlan: 'editPlan',
  requestChanges: 'requestChanges',
  runApp: 'runApp',
};

const SHOW_COMMANDS: Record<Extract<Intent, { type: 'show' }>['what'], CommandName> = {
  run: 'showRun',
  gate: 'reviewGate',
  artifacts: 'showArtifacts',
  graph: 'showPhaseGraph',
  log: 'showLog',
  worktree: 'openWorktree',
  review: 'showReview',
};

type ActionIntent = Exclude<Intent, { type: 'ready' | 'follow' | 'select-item' }>;

export async function executeIntent(
  intent: ActionIntent,
  target: PanelTarget,
  project: PanelProject,
  { workbench, reviewStore }: PanelHost,
): Promise<void> {
  const { root } = project;
  if (intent.type === 'open-link') return workbench.openLink(intent.url);
  if (intent.type === 'open-plan')
    return workbench.openFile(requireFile(getPlanSourceDirectory(project, intent.path), intent.path));
  if (intent.type === 'open-phase') return openPhase(intent.folder, target, project, workbench);
  if (intent.type === 'open-file') {
    const opened = 'runId' in target && requireRun(project, target.runId);
    const directory = opened ? getRunFilesDirectory(findWorktreeOwner(opened.run, opened.client.findRun)) : root;
    return workbench.openFile(requireFile(directory, intent.path), intent.line);
  }
  if ('phaseFolder' in target && intent.type === 'control' && intent.control === 'start') {
    return workbench.execute('runPhase', { root, phaseFolder: target.phaseFolder });
  }
  if ('roadmap' in target && intent.type === 'control' && intent.control === 'start') {
    return workbench.execute('runMilestone', { root, roadmap: target.roadmap });
  }

  const { client, run } = requireRun(project, ('runId' in intent && intent.runId) || getPanelRunId(target, project));
  const argument = { root, runId: run.id };
  switch (intent.type) {
    case 'approve':
    case 'reject':
      if (target.panel !== 'gate' && target.panel !== 'review')
        throw new RalphError('no-gate', 'A gate is answered in its own panel.');
      refuseUnsavedEdits(project, run, workbench);
      await client.send({ type: intent.type, run: run.id, revision: intent.revision, note: intent.note });
      return;
    case 'answer':
      await client.send({ type: 'review', run: run.id, item: intent.item, answer: intent.answer, note: intent.note });
      return;
    case 'item-changes': {
      const match = listReviewItems(run, client.findRun).find(({ item }) => item.id === intent.item);
      const diff = intent.repair ? match?.item.returned?.repair : match?.item.diff;
      if (!match || !diff) throw new RalphError('no-changes', 'That item has no changes to show.');
      return workbench.execute('showChanges', { root, runId: match.owner.id, diff });
    }
    case 'set-viewed':
      return reviewStore.setViewedBlob(run, intent.path, intent.blob);
    case 'add-tests':
      return workbench.execute('addTests', { ...argument, mutantId: intent.mutantId });
    case 'note':
      await client.send({ type: 'note', run: run.id, text: intent.text });
      return;
    case 'control': {
      const startCommand = run.milestone ? 'runMilestone' : run.phase ? 'runPhase' : 'startLoop';
      return workbench.execute(intent.control === 'start' ? startCommand : CONTROL_COMMANDS[intent.control], argument);
    }
    case 'allow-in-sandbox': {
      const grant = run.notices.find(({ text }) => text === intent.denial)?.grant;
      if (!grant) throw new RalphError('no-denial', 'The run has no such denial.');
      return workbench.execute('allowInSandbox', { ...argument, grant });
    }
    case 'rewind':
      return workbench.execute('rewind', { ...argument, iteration: intent.iteration });
    case 'changes': {
      const gate = target.panel === 'gate' ? findOpenGate(run) : null;
      const diff = (gate && (await findGateDiff(client, run, gate))) ?? findDiffRange(run, intent.iteration);
      if (!diff) throw new RalphError('no-changes', 'Nothing has changed yet.');
      const paths = intent.file === undefined ? undefined : [intent.file];
      return workbench.execute('showChanges', {
        ...argument,
        iteration: intent.iteration,
        diff,
        paths,
        line: intent.line,
      });
    }
    case 'show':
      return workbench.execute(SHOW_COMMANDS[intent.what], argument);
    case 'open-log':
      return workbench.openFile(requireFile(client.stateDirectory, intent.log));
  }
}

/** Opens the phase's graph or, if it has no plans, its line in the roadmap. */
function openPhase(directory: string, target: PanelTarget, project: PanelProject, workbench: Workbench): Promise<void> {
  const { root } = project;
  const roadmap = readRoadmap(root, 'roadmap' in target ? target.roadmap : PLANNING);
  const phase = roadmap.phases.find((candidate) => candidate.folder === directory);
  if (!phase) throw new RalphError('no-phase', 'That phase is no longer in the roadmap.');
  const run = findRoadmapPhaseRun(project, roadmap.root, phase);
  if (run && listChildIds(run).length) return workbench.execute('showPhaseGraph', { root, runId: run.id });
  if (listRoadmapPhasePlans(project, phase).length)
    return workbench.execute('showPhaseGraph', { root, phaseFolder: directory });
  return workbench.openFile(requireFile(root, getRoadmapPath(roadmap.root)), phase.line);
}

function getPanelRunId(target: PanelTarget, project: PanelProject): string {
  if ('runId' in target) return target.runId;
  const roadmapRun = 'roadmap' in target ? findRoadmapRun(project, { root: target.roadmap }) : undefined;
  const id = ('phaseFolder' in target ? findPhaseRun(project, target.phaseFolder) : roadmapRun)?.id;
  if (id) return id;
  throw new RalphError('no-run', 'No run belongs to this panel.');
}

function requireFile(directory: string, file: string): string {
  const fullPath = resolveFileInside(directory, file);
  if (fullPath) return fullPath;
  throw new RalphError('no-file', `${file} is missing or is outside the project.`);
}

/** The runner reads only saved files, so the answer would apply to work that the user has already changed. */
function refuseUnsavedEdits(project: PanelProject, run: Run, workbench: Workbench): void {
  const plan = run.plan ? [path.join(getPlanSourceDirectory(project, run.plan.path), run.plan.path)] : [];
  const names = workbench
    .listUnsavedFiles()
    .filter((file) => [run.worktree, ...plan].some((parentPath) => isInside(parentPath, file)))
    .map((file) => path.basename(file));
  if (!names.length) return;
  const have = names.length === 1 ? 'has' : 'have';
  throw new RalphError('unsaved', `${formatList(names, 5)} ${have} unsaved edits. Save or revert them, then answer.`);
}
