import { diffWordsWithSpace, parsePatch, structuredPatch, type StructuredPatch, type StructuredPatchHunk } from 'diff';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Fold } from '../components/layout';
import { sortCodeFirst } from '../protocol/diff-order';

/** Beyond these limits, diffing would block the page, and the result would be too long to be useful. */
const MAX_CHANGED_LINES = 2000;
const MAX_CHANGED_WORDS = 24;
const MAX_EXPANDED_LINES = 200;

/** A patch made by git, file by file. `conflictPaths` are relative to the project directory. */
export function Patch({ text, conflictPaths = [] }: { text: string; conflictPaths?: string[] }): VNode {
  return useMemo(() => {
    const files = text ? sortCodeFirst(parsePatch(text), (file) => formatFileName(file, conflictPaths)) : [];
    return (
      <div class="patch">
        {files.map((file) => {
          const title = formatFileName(file, conflictPaths);
          return <Changes key={title} name={`patch:${title}`} title={title} hunks={file.hunks} />;
        })}
      </div>
    );
  }, [text]);
}

/** What changed between two revisions of a document. */
export function Revision({ before, after }: { before: string; after: string }): VNode {
  return useMemo(() => {
    const patch = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: MAX_CHANGED_LINES });
    if (!patch) return <p class="muted">It was written anew: read it in full below.</p>;
    if (!patch.hunks.length) return <p class="muted">Nothing: the text is the same as before.</p>;
    return (
      <div class="patch">
        <Changes name="revision" title="Since the last revision" hunks={patch.hunks} />
      </div>
    );
  }, [before, after]);
}

function formatFileName(
  { oldFileName, newFileName, isCreate, isDelete }: StructuredPatch,
  conflictPaths: string[],
): string {
  const [before, after] = [oldFileName, newFileName].map((name) => name?.replace(/^[ab]\//, '') ?? '');
  if (isDelete) return `${before} (deleted)`;
  const isConflict = conflictPaths.some((file) => `/${after}`.endsWith(`/${file}`));
  if (isCreate) return `${after} (${isConflict ? 'deleted on one branch, changed on the other' : 'new'})`;
  return before === after ? `${after}` : `${before} → ${after}`;
}

function Changes({ name, title, hunks }: { name: string; title: string; hunks: StructuredPatchHunk[] }): VNode {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const countLines = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const summary = (
    <>
      <span class="grow">{title}</span>
      <span class="facts">{`+${countLines('+')} −${countLines('-')}`}</span>
    </>
  );
  return (
    <Fold name={name} startsOpen={lines.length <= MAX_EXPANDED_LINES} summary={summary}>
      {hunks.map((hunk) => (
        <Hunk hunk={hunk} />
      ))}
      {hunks.length === 0 && <p class="muted">No lines to show here.</p>}
    </Fold>
  );
}

function Hunk({ hunk }: { hunk: StructuredPatchHunk }): VNode {
  // A backslash starts git's "No newline at end of file" marker.
  const lines = hunk.lines.filter((line) => !line.startsWith('\\'));
  const pairedLines = mapLinePairs(lines);
  let [before, after] = [hunk.oldStart, hunk.newStart];
  return (
    <div class="hunk">
      {lines.map((line, index) => {
        const sign = line[0] ?? ' ';
        const number = sign === '-' ? before : after;
        if (sign !== '+') before++;
        if (sign !== '-') after++;
        return (
          <div class={`line ${sign === '+' ? 'added' : sign === '-' ? 'removed' : ''}`}>
            <span class="line-number">{number}</span>
            <span class="sign">{sign}</span>
            <span>{markWords(line, pairedLines.get(index))}</span>
          </div>
        );
      })}
    </div>
  );
}

/** Where removed lines are replaced by the same number of added lines, maps the index of each to its counterpart. */
function mapLinePairs(lines: string[]): Map<number, string | undefined> {
  const signs = lines.map((line) => line[0] ?? ' ').join('');
  const pairedLines = new Map<number, string | undefined>();
  for (const { index, 1: removed = '', 2: added = '' } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let lineIndex = index; lineIndex < index + removed.length; lineIndex++) {
      pairedLines.set(lineIndex, lines[lineIndex + added.length]).set(lineIndex + added.length, lines[lineIndex]);
    }
  }
  return pairedLines;
}

function markWords(line: string, pairedLine: string | undefined): ComponentChildren {
  const words =
    pairedLine && diffWordsWithSpace(pairedLine.slice(1), line.slice(1), { maxEditLength: MAX_CHANGED_WORDS });
  if (!words) return line.slice(1);
  return words.map(({ value, added, removed }) => (added ? <mark>{value}</mark> : !removed && value));
}
