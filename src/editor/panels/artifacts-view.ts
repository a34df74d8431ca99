import path from 'node:path';
import type { Client } from '../../client/client';
import { readBlob } from '../../git/objects';
import { groupArtifacts, readArtifact } from '../../prp/artifacts';
import { parseArtifact } from '../../prp/parse';
import { type ArtifactKind, createArtifactRef, findArtifactKind } from '../../prp/paths';
import type { PrpRun } from '../../runs/model/model';
import { isAccepted, isActive, isFinished } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { tryLstat } from '../../util/files';
import { decodeText } from '../../util/text';
import type { ArtifactsView, DocumentView, StageRow } from '../../webview/protocol/views';
import { buildDocumentView, getRunFilesDirectory } from './documents';
import type { Memo } from '../state/memo';
import { getRunHeading, toLink } from './subject';

type StageName = StageRow['name'];

const STAGES: readonly StageName[] = ['investigate', 'plan', 'implement', 'pr', 'review'];
const STAGE_BY_KIND: Record<ArtifactKind, StageName> = {
  investigation: 'investigate',
  prd: 'plan',
  plan: 'plan',
  report: 'implement',
  review: 'review',
  other: 'other',
};

export async function buildRunArtifactsView(client: Client, run: PrpRun, memo: Memo): Promise<ArtifactsView> {
  const paths = Object.values(run.artifacts);
  const documents = await Promise.all(paths.map((file) => readRunArtifact(client, run, file, memo)));
  const currentIndex = STAGES.indexOf(getCurrentStage(run));
  const getStageStatus = (name: StageName, index: number, isEmpty: boolean): StageRow['status'] => {
    const passed = index < currentIndex || isFinished(run);
    if (passed) return (name === 'pr' ? run.pullRequest : name === 'implement' || !isEmpty) ? 'done' : 'absent';
    if (index > currentIndex) return 'pending';
    return findOpenGate(run) ? 'waiting' : isActive(run) ? 'running' : 'halted';
  };
  return {
    kind: 'artifacts',
    ...getRunHeading(run),
    state: run.state,
    issue: toLink(run.issue),
    pullRequest: toLink(run.pullRequest),
    stages: STAGES.map((name, index) => {
      const stageDocuments = filterByStage(name, documents);
      return { name, status: getStageStatus(name, index, stageDocuments.length === 0), documents: stageDocuments };
    }),
    unreadable: paths.filter((_, index) => !documents[index]),
  };
}

/** For artifacts that belong to no run. Stage status is derived from the files alone. */
export async function buildPathArtifactsView(root: string, paths: string[], memo: Memo): Promise<ArtifactsView> {
  const documents = await Promise.all(paths.map((file) => readArtifactFromDisk(root, file, memo)));
  const label = groupArtifacts(paths.map(createArtifactRef))[0]?.name ?? 'artifacts';
  const stages = [...STAGES, 'other' as const].map((name): StageRow => {
    const stageDocuments = filterByStage(name, documents);
    return { name, status: stageDocuments.length ? 'done' : 'absent', documents: stageDocuments };
  });
  return {
    kind: 'artifacts',
    label,
    state: null,
    issue: null,
    pullRequest: null,
    title: stages.flatMap((stage) => stage.documents)[0]?.title ?? label,
    stages: stages.filter(({ name, status }) => status === 'done' || !['pr', 'other'].includes(name)),
    unreadable: paths.filter((_, index) => !documents[index]),
  };
}

function getCurrentStage(run: PrpRun): StageName {
  if (run.pullRequest || run.artifacts.review || run.iterations.at(-1)?.stage === 'review') return 'review';
  if (run.prpPhase === 'implementing') return run.tasks.some(isAccepted) ? 'pr' : 'implement';
  return run.prpPhase === null || run.prpPhase === 'investigating' ? 'investigate' : 'plan';
}

function filterByStage(name: StageName, documents: (DocumentView | null)[]): DocumentView[] {
  return documents.flatMap((document) =>
    document && STAGE_BY_KIND[findArtifactKind(document.path) ?? 'other'] === name ? document : [],
  );
}

function readArtifactFromDisk(directory: string, file: string, memo: Memo): Promise<DocumentView | null> {
  const stat = tryLstat(path.join(directory, file));
  return memo.get(file, `${directory} ${stat?.mtimeMs} ${stat?.size}`, () => {
    const artifact = readArtifact(directory, file);
    return artifact && buildDocumentView(artifact, directory);
  });
}

/** Reads from the worktree, else from git. A plugin moves finished artifacts into a `completed/` directory. */
async function readRunArtifact(client: Client, run: PrpRun, file: string, memo: Memo): Promise<DocumentView | null> {
  const directory = getRunFilesDirectory(run);
  const candidatePaths = [file, path.posix.join(path.posix.dirname(file), 'completed', path.posix.basename(file))];
  for (const candidatePath of run.hasWorktree ? candidatePaths : []) {
    const document = await readArtifactFromDisk(directory, candidatePath, memo);
    if (document) return document;
  }
  return memo.get(`git:${file}`, `${directory} ${run.head}`, async () => {
    for (const candidatePath of run.head ? candidatePaths : []) {
      const bytes = await readBlob(
        client.project.checkout,
        run.head,
        path.posix.join(run.origin.subfolder, candidatePath),
      );
      if (bytes) return buildDocumentView(parseArtifact(candidatePath, decodeText(bytes)), directory);
    }
    return null;
  });
}
