import { diffArrays } from 'diff';

const MAX_EDIT_LENGTH = 5000;

export type LineMapper = (line: number) => number;

/**
 * Returns a function from a one-based line of `fromText` to the corresponding line of `toText`. A changed line maps to
 * its replacement, and a removed line to the line after it.
 */
export function createLineMapper(fromText: string, toText: string): LineMapper {
  const [fromLines, toLines] = [fromText.split(/\r?\n/), toText.split(/\r?\n/)];
  const changes = diffArrays(fromLines, toLines, { maxEditLength: MAX_EDIT_LENGTH }) ?? [];
  const mappedLines: number[] = [];
  let toLine = 1;
  for (const [index, { added, removed, count }] of changes.entries()) {
    const replacementCount = changes[index + 1]?.added ? changes[index + 1]!.count : 1;
    for (let offset = 0; !added && offset < count; offset++)
      mappedLines.push(toLine + (removed ? Math.min(offset, replacementCount - 1) : offset));
    if (!removed) toLine += count;
  }
  return (line) => Math.min(mappedLines[line - 1] ?? line, toLines.length);
}
