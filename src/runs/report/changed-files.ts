// The files that a run changed, in the order in which a reviewer should read them.
import { getFileRole } from '../../audit/change/file-roles';
import { runGit, splitNulSeparated } from '../../git/git';
import { isPlanning } from '../../plans/formats/registry';
import { toProjectPath } from '../../worktrees/workspace';
import type { Criterion } from '../model/criteria';
import type { Iteration, Run } from '../model/model';
import { getWorkRange } from '../model/queries';
import { type Finder, flattenRunTree } from '../model/tree';
import { listCriteria } from './criteria';

/** Highest risk first. */
export const RISK_LABELS = {
  unmet: 'Unmet criterion',
  held: 'Flagged',
  unverified: 'Not verified',
  mutants: 'Surviving mutants',
  warning: 'Verifier warning',
  'no-proof': 'Checks passed',
  proven: 'Verified by tests',
  planning: 'Planning file',
};

type Risk = keyof typeof RISK_LABELS;
const RISKS = Object.keys(RISK_LABELS) as Risk[];

interface FileSize {
  /** Relative to the project root. */
  path: string;
  /** Line counts; null for a binary file. */
  added: number | null;
  deleted: number | null;
}

export interface ReviewFile extends FileSize {
  risk: Risk;
}

/** Returns the risk that `iteration` adds to its changed `file`, or null if that change is not in the run's work. */
function findIterationRisk(run: Run, { commit, rewound, task, judgement }: Iteration, file: string): Risk | null {
  if (rewound || !judgement) return null;
  const taskState = run.tasks[task ?? -1]?.state;
  // The work of a failed attempt is kept if the user accepts the stuck task.
  if (!commit) return taskState === 'unverified' ? 'unverified' : null;
  if ([...judgement.findings, ...(judgement.kept ?? [])].some((finding) => finding.includes(file))) return 'held';
  if (taskState === 'unverified' || (judgement.verdict === 'unverified' && taskState !== 'verified'))
    return 'unverified';
  // A test proves the code of its change, and not the documents beside it.
  return judgement.proof?.kind === 'test' && getFileRole(file) !== 'prose' ? 'proven' : 'no-proof';
}

const listFileNames = (texts: string[]): Set<string> =>
  new Set(texts.flatMap((text) => text.match(/[\p{L}\p{N}_@./-]+\.\w+/gu) ?? []));

/** A text may name `file` by its whole path, or by the last segments of it. */
const isNamedIn = (names: Set<string>, file: string): boolean =>
  file.split('/').some((_segment, index, segments) => names.has(segments.slice(index).join('/')));

function listRecordedRisks(run: Run): { file: string; risk: Risk | null }[] {
  return [
    ...run.iterations.flatMap((iteration) =>
      (iteration.judgement?.files ?? []).map((file) => ({ file, risk: findIterationRisk(run, iteration, file) })),
    ),
    ...(run.mutation?.survived ?? []).map(({ path }) => ({ file: path, risk: 'mutants' as const })),
  ];
}

/** Sorts by risk, then by size. A file that no iteration changed was edited by hand or by a merge, and has no proof. */
export function rankFiles(files: FileSize[], runs: Run[], criteria: Criterion[]): ReviewFile[] {
  const recordedRisks = Map.groupBy(runs.flatMap(listRecordedRisks), ({ file }) => file);
  const warningNames = listFileNames(runs.flatMap(({ verifierWarnings }) => verifierWarnings));
  // The names of passing tests contain their files.
  const unmetEvidence = criteria.flatMap(({ status, evidence, tests }) =>
    status === 'unmet' ? tests.reduce((text, name) => text.replaceAll(name, ''), evidence) : [],
  );
  const unmetNames = listFileNames(unmetEvidence);
  const getRisk = (file: string): Risk => {
    const risks = recordedRisks.get(file)?.map(({ risk }) => risk) ?? [];
    if (isNamedIn(unmetNames, file)) risks.push('unmet');
    if (isNamedIn(warningNames, file)) risks.push('warning');
    if (isPlanning(file) && !risks.includes('held')) return 'planning';
    return RISKS.find((risk) => risks.includes(risk)) ?? 'no-proof';
  };
  const countLines = ({ added, deleted }: FileSize): number => (added ?? 0) + (deleted ?? 0);
  return files
    .map((file) => ({ ...file, risk: getRisk(file.path) }))
    .sort(
      (left, right) => RISKS.indexOf(left.risk) - RISKS.indexOf(right.risk) || countLines(right) - countLines(left),
    );
}

/** Resolves to an empty list if git no longer has the run's commits. */
export async function readReviewFiles(run: Run, find: Finder<Run>): Promise<ReviewFile[]> {
  const { from, to } = getWorkRange(run);
  if (from === to) return [];
  const args = ['diff-tree', '-r', '-z', '--no-renames', '--numstat', from, to];
  const output = await runGit(run.origin.checkout, args).catch(() => '');
  const files = splitNulSeparated(output).map((entry) => {
    const [added = '', deleted = '', ...pathParts] = entry.split('\t');
    const toCount = (text: string): number | null => (text === '-' ? null : Number(text));
    return { path: toProjectPath(run.origin, pathParts.join('\t')), added: toCount(added), deleted: toCount(deleted) };
  });
  return rankFiles(files, flattenRunTree(run, find), listCriteria(run, find));
}

export const formatFileSize = ({ added, deleted }: FileSize): string =>
  added === null ? 'binary' : `+${added} −${deleted}`;
