import { loadConfig } from '../../config/load';
import { getRoadmapPath } from '../../plans/formats/gsd/paths';
import {
  findRoadmapRoot,
  listOpenPhases,
  listSkippedWorkNotes,
  readRoadmap,
} from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { RunSummary } from '../../runs/model/model';
import { RalphError } from '../../util/errors';
import { formatPullNotice } from '../state/labels';
import { findUnpulledRun } from '../state/project-state';
import type { ReviewStore } from '../state/review-store';
import { buildFinishedWorkDialog, buildMilestoneDialog } from '../state/roadmap';
import { askWithDialog, runWithSpinner } from '../ui/messages';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { type HostOption, startRun } from './loop';
import { mergeChosenRun } from './merge';
import { removeOpenWorktrees } from './open-worktrees';
import { requireClient, savePlans, sendRequest } from './send';

/** After a manual revert the planning files still show the run as done, and Undo updates them. */
async function reopenRevertedPhases(project: Project, run: RunSummary): Promise<void> {
  await runWithSpinner('Updating the roadmap', () => sendRequest(project, { type: 'undo', run: run.id }));
  project.refreshRuns();
  await project.refresh();
}

async function discardFinishedRun(project: Project, run: RunSummary): Promise<void> {
  const client = await requireClient(project);
  // The reply's messages are not shown, as the dialog has described the backup.
  await removeOpenWorktrees(project, [run], () =>
    runWithSpinner('Discarding the finished milestone', () => client.send({ type: 'discard', run: run.id })),
  );
  project.refreshRuns();
}

export async function runMilestone(chooser: Chooser, store: ReviewStore, hostOption: HostOption = {}): Promise<void> {
  const project = await chooser.chooseProject();
  await requireClient(project);
  await savePlans(project);
  const root =
    chooser.target?.roadmap ?? chooser.findNamedRun(project)?.milestone?.root ?? findRoadmapRoot(project.root);
  const unpulledRun = findUnpulledRun(project, root);
  if (unpulledRun) throw new RalphError('nothing-to-do', formatPullNotice(unpulledRun));
  const finishedWork = buildFinishedWorkDialog(project, readRoadmap(project.root, root));
  const action = finishedWork && (await askWithDialog(finishedWork));
  if (finishedWork && action === 'merge') return mergeChosenRun(project, finishedWork.run, store);
  const replacedRun = action === 'restart' ? finishedWork?.run : undefined;
  if (replacedRun?.needsProgressUpdate) await reopenRevertedPhases(project, replacedRun);
  const roadmap = readRoadmap(project.root, root);
  if (!listOpenPhases(roadmap, project.plans).length) {
    const notes = listSkippedWorkNotes(project.root, roadmap, project.plans);
    throw new RalphError(
      'nothing-to-do',
      [`Every phase of ${getRoadmapPath(root)} is finished already.`, ...notes].join(' '),
    );
  }

  const planning = await askWithDialog(
    buildMilestoneDialog(project, roadmap, loadConfig(project.root), { isRestart: Boolean(replacedRun) }),
  );
  if (replacedRun) await discardFinishedRun(project, replacedRun);
  await startRun(project, { kind: 'milestone', path: root }, 'the milestone', {
    ...hostOption,
    planning,
  });
}
