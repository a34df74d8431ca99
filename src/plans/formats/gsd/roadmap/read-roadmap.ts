// Reads the phases of a ROADMAP.md: which are open, and what each depends on.
import path from 'node:path';
import { RalphError } from '../../../../util/errors';
import { listDirectory, tryLstat } from '../../../../util/files';
import { formatList } from '../../../../util/format';
import { compareText, getPhaseSortKey, normalizeId, padPhaseNumber } from '../../../model/names';
import type { Plan } from '../../../model/types';
import { readFrontmatter } from '../../../parsing/frontmatter';
import { parseHeading } from '../../../parsing/markdown';
import { readPlainText } from '../../../parsing/plain-text';
import { listEntryNames } from '../../common/directories';
import { parsePhaseNumber, parsePlanStem } from '../names';
import { getPhasesDirectory, getRoadmapPath, getVerificationPath, type PhaseLocation } from '../paths';
import { findDependsOnEntries, listReferencedPhases, parsePhaseDependencies } from './phase-dependencies';
import {
  findPhaseEnd,
  findPhaseMentions,
  hasStatus,
  normalizeName,
  type PhaseMention,
  toProseLines,
} from './roadmap-lines';
import { findUnparsedPhase } from './unparsed-phases';

export interface RoadmapPhase {
  /** As in its directory's name: `02`, `02.1`. */
  number: string;
  name: string;
  line: number;
  /** Its section, with the goal, the requirements and the success criteria. */
  text: string;
  done: boolean;
  dependsOn: string[];
  /** Relative to the project root. If the directory does not exist yet, the one that GSD would create. */
  folder: string;
}

export interface Roadmap {
  /** Relative to the project root. */
  root: string;
  title: string;
  phases: RoadmapPhase[];
}

/** Maps each normalized phase number to the first directory that has it. */
function readPhaseDirectories(projectDir: string, root: string): Map<string, PhaseLocation> {
  const phases = getPhasesDirectory(root);
  const locations = listDirectory(path.join(projectDir, phases)).map((entry) => {
    const stems = listEntryNames(path.join(projectDir, phases, entry)).flatMap((file) => parsePlanStem(file) ?? []);
    return { number: parsePhaseNumber(entry, stems), folder: `${phases}/${entry}` };
  });
  return new Map(locations.reverse().map((location) => [normalizeId(location.number), location]));
}

/** Returns the phase's directory or, if it has none, the one that GSD would create. */
export function resolvePhaseDirectory(
  projectDir: string,
  root: string,
  number: string,
  name: string,
  directories = readPhaseDirectories(projectDir, root),
): PhaseLocation {
  const existing = directories.get(normalizeId(number));
  if (existing) return existing;
  const slug = name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '');
  return {
    number: padPhaseNumber(number),
    folder: `${getPhasesDirectory(root)}/${padPhaseNumber(number)}-${slug || 'phase'}`,
  };
}

/**
 * Finds the planning directory with the milestone's roadmap: the active workstream's, the project's, or the only
 * workstream's.
 */
export function findRoadmapRoot(projectDir: string): string {
  const hasRoadmap = (root: string): boolean => tryLstat(path.join(projectDir, getRoadmapPath(root))) !== null;
  const active = readPlainText(path.join(projectDir, '.planning', 'active-workstream'))?.trim();
  const workstreams = listDirectory(path.join(projectDir, '.planning', 'workstreams'))
    .map((name) => `.planning/workstreams/${name}`)
    .filter(hasRoadmap);
  const root =
    workstreams.find((workstream) => path.posix.basename(workstream) === active) ??
    (hasRoadmap('.planning') ? '.planning' : workstreams.length === 1 && workstreams[0]);
  if (root) return root;
  throw new RalphError(
    'unknown-target',
    workstreams.length
      ? `Several workstreams have a roadmap: ${formatList(workstreams)}. Name the ROADMAP.md to run.`
      : `There is no .planning/ROADMAP.md in ${projectDir}. Write one with GSD, or run a phase.`,
  );
}

/** Throws `bad-roadmap`, with the line number, if the roadmap is ambiguous. */
export function readRoadmap(projectDir: string, root: string): Roadmap {
  const source = readPlainText(path.join(projectDir, getRoadmapPath(root))) ?? '';
  const [lines, prose] = [source.split('\n'), toProseLines(source)];
  const throwRoadmapError = (lineIndex: number, message: string): never => {
    throw new RalphError('bad-roadmap', `${root}/ROADMAP.md:${lineIndex + 1}: ${message}`);
  };
  const mentions = findPhaseMentions(prose);
  const unparsed = findUnparsedPhase(prose, mentions);
  if (unparsed) throwRoadmapError(unparsed.lineIndex, unparsed.message);

  const directories = readPhaseDirectories(projectDir, root);
  const listed = [...Map.groupBy(mentions, ({ number }) => normalizeId(number)).values()]
    .flatMap((phaseMentions) => {
      // A new milestone may restart numbering at 1.
      const named = phaseMentions.filter(({ form }) => form !== 'row');
      const current = named.filter(({ shipped }) => !shipped);
      const [primary = current[0] ?? named[0], duplicate] = current.filter(({ form }) => form === 'heading');
      if (!primary) return [];
      const hasSameName = ({ name }: PhaseMention): boolean =>
        normalizeName(name).startsWith(normalizeName(primary.name)) ||
        normalizeName(primary.name).startsWith(normalizeName(name));
      if (duplicate && !hasSameName(duplicate) && !(primary.done && duplicate.done))
        throwRoadmapError(
          duplicate.lineIndex,
          `Line ${primary.lineIndex + 1} has a phase ${primary.number} too. Give one of them another number.`,
        );
      const isNumberReused = named.some((mention) => mention.shipped && !hasSameName(mention));
      const text = lines.slice(primary.lineIndex, findPhaseEnd(prose, primary)).join('\n').trim();
      // A table may be left over from an earlier milestone without being marked as shipped.
      const hasMatchingRow = phaseMentions.some((mention) => hasStatus(mention) && hasSameName(mention));
      const mayBeOtherPhase = ({ form }: PhaseMention): boolean => isNumberReused || (form === 'row' && hasMatchingRow);
      const done = phaseMentions.some((mention) => mention.done && (hasSameName(mention) || !mayBeOtherPhase(mention)));
      return {
        ...resolvePhaseDirectory(projectDir, root, primary.number, primary.name, directories),
        name: primary.name,
        line: primary.lineIndex + 1,
        text,
        done,
      };
    })
    .sort((a, b) => compareText(getPhaseSortKey(a.number), getPhaseSortKey(b.number)));

  const phases = listed.map((phase, index): RoadmapPhase => {
    const { lineIndex, entries } = findDependsOnEntries(phase.text);
    const dependencyNumbers = (entries.length ? entries : ['']).flatMap((line) =>
      parsePhaseDependencies(line, listed.slice(0, index), listed),
    );
    const implied = entries.length ? [] : listReferencedPhases(phase.text, listed.slice(0, index));
    const named = [...new Set([...implied, ...dependencyNumbers])];
    // Phases before the first that is listed were archived with their milestone.
    const unknown = named.filter((number) => !listed.some((other) => other.number === number));
    const missing = unknown.find(
      (number) => getPhaseSortKey(number) > getPhaseSortKey(listed.find(({ done }) => !done)?.number ?? ''),
    );
    if (missing && !phase.done)
      throwRoadmapError(
        phase.line - 1 + lineIndex,
        `Phase ${phase.number} depends on phase ${missing}, which the roadmap does not have.`,
      );
    return { ...phase, dependsOn: named.filter((number) => !unknown.includes(number) && number !== phase.number) };
  });

  const cycle = findCyclicPhases(phases.filter(({ done }) => !done));
  if (cycle[0])
    throwRoadmapError(
      cycle[0].line - 1,
      `Phases ${formatList(cycle.map(({ number }) => number))} wait for each other. Correct their "Depends on" lines.`,
    );
  const title = parseHeading(prose.find((line) => parseHeading(line)?.level === 1) ?? '')?.title.replace(
    /^Roadmap\b[\s:–—-]*/i,
    '',
  );
  return { root, title: title || 'Milestone', phases };
}

/** Repeatedly removes phases with no dependencies or no dependants. The phases that remain form cycles. */
function findCyclicPhases(phases: RoadmapPhase[]): RoadmapPhase[] {
  const numbers = new Set(phases.map(({ number }) => number));
  const requiredNumbers = new Set(phases.flatMap(({ dependsOn }) => dependsOn));
  const remaining = phases.filter(
    ({ number, dependsOn }) => requiredNumbers.has(number) && dependsOn.some((other) => numbers.has(other)),
  );
  return remaining.length === phases.length ? remaining : findCyclicPhases(remaining);
}

/** Lists the phases that are not marked complete and whose plans are not all done. */
export function listOpenPhases({ phases }: Roadmap, plans: Plan[]): RoadmapPhase[] {
  const plansByDirectory = Map.groupBy(
    plans.filter((plan) => !plan.leftOutOfPhase),
    ({ folder: directory }) => directory,
  );
  return phases.filter(
    ({ done, folder: directory }) => !done && !plansByDirectory.get(directory)?.every((plan) => plan.done),
  );
}

/**
 * Lists the phases whose plans are all done, for example merged one by one, but that GSD's progress files still show as
 * open.
 */
export function listUnverifiedPhases(projectDir: string, { phases }: Roadmap, plans: Plan[]): RoadmapPhase[] {
  return phases.filter((phase) => {
    const phasePlans = phase.done ? [] : plans.filter((plan) => plan.folder === phase.folder && !plan.leftOutOfPhase);
    if (!phasePlans.length || phasePlans.some((plan) => !plan.done || plan.summaryWarning)) return false;
    return (
      readFrontmatter(readPlainText(path.join(projectDir, getVerificationPath(phase))) ?? '').data.status !== 'passed'
    );
  });
}

function formatUnverifiedNote({ number }: RoadmapPhase): string {
  return `The plans of phase ${number} are all merged, but it is not verified. Run that phase to complete it.`;
}

/** Lists notes for the user about work that a milestone skips as already finished. */
export function listSkippedWorkNotes(projectDir: string, roadmap: Roadmap, plans: Plan[]): string[] {
  const directories = new Set(roadmap.phases.map(({ folder: directory }) => directory));
  const plansWithWarnings = plans.filter(
    (plan) => plan.summaryWarning && !plan.leftOutOfPhase && directories.has(plan.folder),
  );
  return [
    ...plansWithWarnings.map(
      ({ id, summaryWarning, summaryPath }) =>
        `Plan ${id} is skipped, though its summary ${summaryWarning}. To run it again, delete ${summaryPath}.`,
    ),
    ...listUnverifiedPhases(projectDir, roadmap, plans).map(formatUnverifiedNote),
  ];
}
