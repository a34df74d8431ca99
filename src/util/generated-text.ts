// Updates a generated Markdown document that may have been edited since. A trailing comment stores a digest of each
// generated line, which serves as the base of a three-way merge.
import { diffArrays } from 'diff';
import { computeDigest } from './text';

const MARKER = /^<!-- ralph-worktrees: ([\da-f.]*) -->$/m;

/** Ignores the characters that a formatter may change. Empty for a line that has no others. */
function computeLineDigest(line: string): string {
  const content = line.replace(/[\s*_+\\"'-]/g, '');
  return content && computeDigest(content).slice(0, 4);
}

const splitLines = (text: string): string[] => text.trimEnd().split('\n');
const formatMarker = (lines: string[]): string => `<!-- ralph-worktrees: ${lines.map(computeLineDigest).join('.')} -->`;

/** Appends the marker that `updateGeneratedText` needs. */
export function markGeneratedText(generated: string): string {
  return `${generated.trimEnd()}\n\n${formatMarker(splitLines(generated))}\n`;
}

/** Returns, for each element of `base`, its index in `current`, or -1 if it was edited or deleted. */
function alignDigests(base: string[], current: string[]): number[] {
  let currentIndex = 0;
  return diffArrays(base, current).flatMap(({ added, removed, value }) => {
    if (removed) return value.map(() => -1);
    const indexes = value.map(() => currentIndex++);
    return added ? [] : indexes;
  });
}

/**
 * Applies to `existing` the difference between the text that it was generated as and `generated`. Lines that were added
 * or edited since are preserved. Text without a marker gets one for `original`, the text that it was generated
 * as, and is returned unchanged if that is unknown.
 */
export function updateGeneratedText(existing: string, generated: string, original?: string): string {
  if (original && original !== generated && !MARKER.test(existing))
    existing = `${existing.trimEnd()}\n\n${formatMarker(splitLines(original))}\n`;
  const baseDigests = MARKER.exec(existing)?.[1]?.split('.');
  if (!baseDigests) return existing;
  const generatedLines = splitLines(generated);
  const existingLines = existing.replace(MARKER, formatMarker(generatedLines)).split('\n');
  const existingIndexes = alignDigests(baseDigests, existingLines.map(computeLineDigest));
  const outputGroups = existingLines.map((line) => [line]);
  let [baseIndex, generatedIndex, insertionIndex] = [0, 0, 0];
  for (const { added, removed, count } of diffArrays(baseDigests, generatedLines.map(computeLineDigest))) {
    if (added) outputGroups[insertionIndex]?.push(...generatedLines.slice(generatedIndex, generatedIndex + count));
    else
      for (const index of existingIndexes.slice(baseIndex, (baseIndex += count))) {
        if (index < 0) continue;
        if (removed) outputGroups[index] = [];
        insertionIndex = index;
      }
    if (!removed) generatedIndex += count;
  }
  return outputGroups.flat().join('\n');
}
