// Everything that determines a check's result besides its command, and the cache keys that derive from it.
import path from 'node:path';
import { listTreeEntries } from '../git/objects';
import { listPlanningFiles } from '../planning/overlay/copy-overlay';
import { isGsdPath } from '../plans/formats/gsd/paths';
import type { RunReader } from '../run-context/context';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { isInside, readBytes, toRealPath, tryLstat } from '../util/files';
import { computeDigest } from '../util/text';
import { isPlanning, listOverlaySpecFiles, PLANNING } from '../worktrees/overlay-paths';
import { toRepositoryPath } from '../worktrees/workspace';

/** Files that are not in git, by their path from the project root. The value is the file to copy. */
type LocalFiles = Map<string, string>;

export interface CheckInputs {
  tree: string;
  /** The user's ignored files that every worktree gets. */
  copies: LocalFiles;
  copiesDigest: string;
  /** The overlay's planning files. GSD's are included only if a command reads them. */
  planningFiles: LocalFiles;
  /** Identifies the set-up commands, and all the files except GSD's planning files. */
  contentKey: string;
  /** Identifies all the files. */
  exactKey: string;
  /** The content key of the files whose builds may serve. */
  buildKey: string;
}

export const readsPlanningFiles = (command: string): boolean => command.includes(PLANNING);

export const getCacheKey = ({ exactKey, contentKey }: CheckInputs, command: string): string =>
  readsPlanningFiles(command) ? exactKey : contentKey;

function computeFilesDigest(files: LocalFiles): string {
  return computeDigest(
    JSON.stringify([...files].map(([file, source]) => [file, computeDigest(readBytes(source) ?? '')])),
  );
}

/** The checkout's version is preferred, since an agent may have edited the worktree's. */
function listCopies({ run }: RunReader): LocalFiles {
  const entries = run.overlay.files
    .filter((file) => !isPlanning(file))
    .flatMap((file) => {
      const sources = [getOriginDirectory(run.origin), getProjectDirectory(run)].map((root) => path.join(root, file));
      const source = sources.find((candidate) => readBytes(candidate));
      return source ? [[file, source] as const] : [];
    });
  return new Map(entries);
}

export async function resolveCheckInputs(ctx: RunReader, tree: string, commands: string[]): Promise<CheckInputs> {
  const { run } = ctx;
  const projectDirectory = getProjectDirectory(run);
  const listOverlayFiles = (paths: string[]): LocalFiles =>
    new Map(
      paths.map((file) => [file, path.join(projectDirectory, file)] as const).filter(([, source]) => tryLstat(source)),
    );
  const gsdPaths = commands.some(readsPlanningFiles)
    ? listPlanningFiles(run.overlay, projectDirectory).filter(isGsdPath)
    : [];
  // The copy is made outside the sandbox, so it must not follow an agent's symbolic link out of the worktree.
  const isContained = (file: string): boolean =>
    isInside(toRealPath(run.worktree), toRealPath(path.join(projectDirectory, file)));
  // Other formats keep contracts and schemas among their documents, which any test may read.
  const documents = listOverlayFiles(listOverlaySpecFiles(run.overlay).filter(isContained));
  const planningFiles = new Map([...documents, ...listOverlayFiles(gsdPaths)]);
  const copies = listCopies(ctx);
  const copiesDigest = computeFilesDigest(copies);
  const planningPath = toRepositoryPath(run.origin, PLANNING);
  const entries = (await listTreeEntries(run.origin.checkout, tree, run.origin.subfolder)).filter(
    (entry) => !entry.endsWith(`\t${planningPath}`),
  );
  const contentKey = computeDigest(
    JSON.stringify([entries, run.spec.setup, copiesDigest, computeFilesDigest(documents)]),
  );
  const exactKey = computeDigest(JSON.stringify([contentKey, tree, computeFilesDigest(planningFiles)]));
  return { tree, copies, copiesDigest, planningFiles, contentKey, exactKey, buildKey: contentKey };
}

/** Lets the builds of `buildInputs` serve for `inputs`. Such results get keys of their own, so that no other call reuses them. */
export function withBuildsOf(inputs: CheckInputs, { contentKey: buildKey }: CheckInputs): CheckInputs {
  const deriveKey = (key: string): string => computeDigest(key + buildKey);
  return { ...inputs, contentKey: deriveKey(inputs.contentKey), exactKey: deriveKey(inputs.exactKey), buildKey };
}
