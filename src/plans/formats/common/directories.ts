// Finds plans and their documents on disk.
import fs from 'node:fs';
import path from 'node:path';
import { getErrorCode } from '../../../util/errors';
import { compareText, getPhaseSortKey } from '../../model/names';
import type { PlanFile } from './types';

/** Returns null if `directory` cannot be listed. */
export function readDirectoryEntries(directory: string): fs.Dirent[] | null {
  try {
    return fs.readdirSync(directory, { withFileTypes: true });
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes(getErrorCode(error) ?? '') ? [] : null;
  }
}

export function listEntryNames(directory: string): string[] {
  return (readDirectoryEntries(directory) ?? []).map((entry) => entry.name);
}

/** Lists the paths of the entries of `directory` that are not hidden. Numbers in names sort by value. */
export function listEntryPaths(projectRoot: string, directory: string): string[] {
  return listEntryNames(path.join(projectRoot, directory))
    .filter((name) => !name.startsWith('.'))
    .sort((a, b) => compareText(getPhaseSortKey(a), getPhaseSortKey(b)))
    .map((name) => `${directory}/${name}`);
}

export function filterExisting(projectRoot: string, files: string[]): string[] {
  return files.filter((file) => fs.existsSync(path.join(projectRoot, file)));
}

/** Describes a plan that has no peers and no summary. The last segment of `folder` is its id. */
export function createPlanFile(file: string, folder: string, archived = false): PlanFile {
  const id = path.posix.basename(folder);
  const root = path.posix.dirname(folder);
  const unused = { phase: null, workstream: null, milestone: null, summaryPath: null };
  return { location: { path: file, id, number: id, folder, root, archived, ...unused }, stem: id, hasSummary: false };
}

/** Lists one plan for each subdirectory of `parent` that has the file that `getFileName` names. */
export function listDirectoryPlans(
  projectRoot: string,
  parent: string,
  {
    archived = false,
    getFileName = () => 'tasks.md',
  }: { archived?: boolean; getFileName?: (directory: string) => string } = {},
): PlanFile[][] {
  return listEntryPaths(projectRoot, parent).flatMap((directory) => {
    const fileName = getFileName(directory);
    const names = readDirectoryEntries(path.join(projectRoot, directory))?.map(({ name }) => name);
    // An unreadable directory yields a plan, whose read then fails with the cause.
    return !names || names.includes(fileName)
      ? [[createPlanFile(`${directory}/${fileName}`, directory, archived)]]
      : [];
  });
}
