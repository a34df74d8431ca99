// The paths of GSD's files, relative to the project root. A `root` is a planning directory: `.planning`, or that of a
// project or workstream in it.
import path from 'node:path';

export const PLANNING = '.planning';
export const LOOP_STATE = `${PLANNING}/LOOP-STATE.md`;
export const LEARNINGS = `${PLANNING}/LEARNINGS.md`;
export const GSD_CONFIG = `${PLANNING}/config.json`;
const ROADMAP = 'ROADMAP.md';
const STATE = 'STATE.md';
/** The progress files in a planning root. Only the runner writes them. */
export const PROGRESS_FILES = [ROADMAP, STATE, 'REQUIREMENTS.md'];

export type PhaseLocation = { folder: string; number: string };

export const isGsdPath = (file: string): boolean => file.startsWith(`${PLANNING}/`);
/** Like `isGsdPath`, for a project at any depth. */
export const isInPlanningDirectory = (gitPath: string): boolean => `/${gitPath}`.includes(`/${PLANNING}/`);

export const getRoadmapPath = (root: string): string => `${root}/${ROADMAP}`;
export const getPhasesDirectory = (root: string): string => `${root}/phases`;
export const getVerificationPath = ({ folder, number }: PhaseLocation): string => `${folder}/${number}-VERIFICATION.md`;
export const getUatPath = ({ folder, number }: PhaseLocation): string => `${folder}/${number}-UAT.md`;

/** Lists the documents that a phase is planned from. Any may be missing. */
export function listPhaseInputs(root: string, { folder, number }: PhaseLocation): string[] {
  return [
    ...['CONTEXT', 'RESEARCH'].flatMap((kind) => [`${folder}/${number}-${kind}.md`, `${folder}/${kind}.md`]),
    ...PROGRESS_FILES.toReversed().map((name) => `${root}/${name}`),
    `${PLANNING}/PROJECT.md`,
    LEARNINGS,
  ];
}

export const isRoadmapFile = (file: string): boolean => path.basename(file) === ROADMAP;
export const isStateFile = (file: string): boolean => path.basename(file) === STATE;
export const isSummaryFile = (file: string): boolean => /SUMMARY[^/]*\.md$/.test(file);
export const isVerificationFile = (file: string): boolean => file.endsWith('-VERIFICATION.md');
export const isUserSetupFile = (file: string): boolean => file.endsWith('-USER-SETUP.md');
export const isResearchFile = (file: string): boolean => /(^|[/-])RESEARCH\.md$/.test(file);
export const isContractsFile = (file: string): boolean => /(^|[/-])CONTRACTS\.md$/.test(file);
/** Whether `file` reports the outcome of a plan or a phase. */
export const isReportFile = (file: string): boolean => /(SUMMARY|VERIFICATION|UAT)\.md$/.test(file);
export const isLearningsFile = (file: string): boolean => file.endsWith('LEARNINGS.md');

/** Whether `file` is a document or a setting of GSD's. Any other file in its directory may contain secrets. */
export const isGsdDocument = (file: string): boolean =>
  /\.md$|^(config\.json|active-workstream|\.gitkeep)$/i.test(path.basename(file));

/** Returns the planning directory of `file` if that is a roadmap. */
export const findRoadmapDirectory = (file: string): string | undefined =>
  /^(\.planning(?:\/workstreams\/[^/]+)?)\/ROADMAP\.md$/.exec(file)?.[1];

export const findWorkstreamName = (root: string): string | undefined => /workstreams\/([^/]+)/.exec(root)?.[1];

/** Returns the name of the project or workstream at the planning directory `root`; empty for the main one. */
export const formatPlanningRoot = (root: string): string =>
  root.replace(/^\.planning\/?/, '').replace('workstreams/', '');
