// A proof runs a change's tests on the old source. If the runner reads those tests from their source files, the base's
// build serves for that, and the tree needs no build of its own.
import path from 'node:path';
import type { PartitionedChange } from '../audit/proof-inputs';
import { isGsdPath } from '../plans/formats/gsd/paths';
import type { RunReader } from '../run-context/context';
import type { Check } from '../runs/model/events';
import type { BuildState } from '../worktrees/check-worktree';
import { resolveCheckInputs } from './check-inputs';
import { getCheckSession } from './check-session';
import { streamCheckTests } from './checks';
import type { StagedChange } from './proof';
import { isSameFile } from './replaced-tests';
import type { RequiredCheck } from './required-checks';

const listChangedTestFiles = ({ changedTests }: PartitionedChange): string[] => [
  ...new Set(changedTests.map((test) => test.path)),
];

/** False if `files` have anything besides source and tests, since a build may read a fixture or a helper. */
function canUseBaseBuilds(ctx: RunReader, { files, sides }: StagedChange, requiredChecks: RequiredCheck[]): boolean {
  const testFiles = listChangedTestFiles(sides);
  if (!sides.source.length || testFiles.some((file) => sides.source.includes(file))) return false;
  const knownFiles = new Set([...sides.source, ...testFiles]);
  if (!files.every((file) => knownFiles.has(file.path) || isGsdPath(file.path))) return false;
  const extensions = new Set(testFiles.map((file) => path.posix.extname(file)));
  return requiredChecks.some(
    ({ base }) =>
      base && streamCheckTests(ctx, base)?.some(({ file = '' }) => extensions.has(path.posix.extname(file))),
  );
}

/** Finds the builds of the base in an idle check worktree, if they can serve for the proof of `staged`. */
export async function findBaseBuilds(
  ctx: RunReader,
  staged: StagedChange,
  requiredChecks: RequiredCheck[],
): Promise<BuildState | undefined> {
  const idleBuilds = getCheckSession(ctx).pool.listIdleBuilds();
  if (!idleBuilds.length || !canUseBaseBuilds(ctx, staged, requiredChecks)) return undefined;
  const { contentKey } = await resolveCheckInputs(ctx, staged.baseTree, []);
  return idleBuilds.find((builds) => builds.contentKey === contentKey);
}

/** Keeps the `failureIds` of `result` that the runner attributes to a changed test's source file. */
export function filterChangedTestFailures(
  ctx: RunReader,
  result: Check,
  failureIds: string[],
  sides: PartitionedChange,
): string[] {
  const [ids, testFiles] = [new Set(failureIds), listChangedTestFiles(sides)];
  return (streamCheckTests(ctx, result) ?? Iterator.from([]))
    .filter((test) => ids.has(test.id) && testFiles.some((file) => test.file && isSameFile(test, file)))
    .map(({ id }) => id)
    .toArray();
}
