// Selects the mutants of a change.
import { getBaseName, getFileRole } from '../audit/change/file-roles';
import { detectLanguage } from '../audit/syntax/languages';
import { loadGrammars } from '../audit/syntax/parse';
import type { FileChange } from '../checks/types';
import { computeDigest } from '../util/text';
import { findChangedLines } from './line-map';
import { generateMutants, isMutableLanguage, type Mutant } from './operators';

export interface FileMutant extends Mutant {
  /** Relative to the project root. */
  path: string;
}

const MAX_FILE_LENGTH = 300_000;
const GENERATED_HEADER = /^[^]{0,500}(@generated|DO NOT EDIT)/;

/** Lists the mutants on `lines` of a source file. The list is empty for any other file. */
export async function listFileMutants(path: string, content: string, lines: () => Set<number>): Promise<FileMutant[]> {
  const language = detectLanguage(path);
  if (!language || !isMutableLanguage(language) || getFileRole(path) !== 'source') return [];
  if (content.length > MAX_FILE_LENGTH || content.startsWith('\0') || GENERATED_HEADER.test(content)) return [];
  await loadGrammars([language]);
  return generateMutants(content, language, lines()).map((mutant) => ({ ...mutant, path }));
}

/** Takes the first item of each list, then the second, and so on. */
function interleaveLists<T>(lists: T[][]): T[] {
  return lists
    .flatMap((list) => list.map((item, index) => ({ item, index })))
    .sort((a, b) => a.index - b.index)
    .map(({ item }) => item);
}

/** A deterministic shuffle. */
function sortByDigest<T>(items: T[], getKey: (item: T) => string): T[] {
  return items
    .map((item) => ({ item, digest: computeDigest(getKey(item)) }))
    .sort((a, b) => Number(a.digest > b.digest) - Number(a.digest < b.digest))
    .map(({ item }) => item);
}

/** Every file gets a mutant before any gets a second, and so does every line, so any prefix of the result is spread too. */
export async function selectMutants(files: FileChange[], maxCount: number): Promise<FileMutant[]> {
  const deletedFiles = files.filter(({ after }) => after === null);
  const lineGroupsByFile: FileMutant[][][] = [];
  for (const { path, before, after } of sortByDigest(files, (file) => file.path)) {
    if (after === null) continue;
    const movedFile = deletedFiles.find(
      (file) => file.before === after || getBaseName(file.path) === getBaseName(path),
    );
    const mutants = await listFileMutants(path, after, () =>
      findChangedLines(before ?? movedFile?.before ?? '', after),
    );
    const lineGroups = sortByDigest([...Map.groupBy(mutants, ({ line }) => line)], ([line]) => `${path}:${line}`);
    lineGroupsByFile.push(lineGroups.map(([, lineMutants]) => lineMutants));
  }
  return interleaveLists(interleaveLists(lineGroupsByFile)).slice(0, maxCount);
}
