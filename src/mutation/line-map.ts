// Matches the lines of two versions of a file.
import { diffArrays } from 'diff';

/** Bounds the diff's quadratic running time. With more edits than this, no line matches. */
const MAX_EDIT_COUNT = 4000;

const splitLines = (text: string): string[] => text.split('\n').map((line) => line.trim());

/** Maps the number of each line of `from` that `to` also has to its number there. Indentation is ignored. */
export function mapUnchangedLines(from: string, to: string): Map<number, number> {
  const lineMap = new Map<number, number>();
  const changes = diffArrays(splitLines(from), splitLines(to), { maxEditLength: MAX_EDIT_COUNT }) ?? [];
  let [fromLine, toLine] = [1, 1];
  for (const { added, removed, count } of changes) {
    if (!added && !removed)
      for (let offset = 0; offset < count; offset++) lineMap.set(fromLine + offset, toLine + offset);
    if (!added) fromLine += count;
    if (!removed) toLine += count;
  }
  return lineMap;
}

/** Returns the numbers of the lines of `after` that are new or edited. */
export function findChangedLines(before: string, after: string): Set<number> {
  const unchangedLines = mapUnchangedLines(after, before);
  return new Set(splitLines(after).flatMap((_text, index) => (unchangedLines.has(index + 1) ? [] : index + 1)));
}
