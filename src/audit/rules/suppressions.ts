// Finds comments, attributes and casts that suppress a checker's diagnostics.
import { toSingleLine } from '../../util/format';
import { normalizeCode, type ParsedFile } from '../change/parsed-files';
import { excludeItems } from '../change/tokens';
import type { CandidateFinding } from '../change/types';
import { parse } from '../syntax/parse';
import { getLineNumber, type Node, type Span } from '../syntax/tree';

const IN_COMMENT =
  /@ts-(ignore|nocheck|expect-error)|\b(eslint|oxlint|stylelint|tslint)[-:]disable[\w-]*|\b(biome|deno-lint|prettier)-ignore|\b(istanbul|[cv]8|node:coverage) (ignore|disable)|\bnoqa\b|\b(type|pyright|mypy|ty): *ignore|\b(pylint|rubocop|standard): ?(disable|todo|skip-file)|pragma: no ?(cover|branch)|\bno(sec|lint|cov)\b|lint:(file-)?ignore|\bNO(SONAR|PMD)\b|CHECKSTYLE:OFF|shellcheck disable|typed: (ignore|false)/;
const IN_CODE =
  /@SuppressWarnings\([^)]*\)|#!?\[(allow|expect)\([^\]]*\]|#pragma warning disable.*|#nullable disable|\[(SuppressMessage\(.*\)|ExcludeFromCodeCoverage)\]|@(typing\.)?no_type_check\b| as any\b(?!\[)/g;

interface Suppression extends Span {
  text: string;
  /** The directive alone. */
  term: string;
}

function listSuppressions(root: Node | undefined): Suppression[] {
  if (!root) return [];
  const { content, code, comments } = root.source;
  const commented = comments.flatMap(({ start, end }) => {
    const text = content.slice(start, end);
    const [term] = (/^["']/.test(text) ? null : IN_COMMENT.exec(text)) ?? [];
    return term ? { start, end, text, term } : [];
  });
  const coded = [...code.matchAll(IN_CODE)].map(({ 0: match, index: start }) => {
    const text = content.slice(start, start + match.length);
    return { start, end: start + match.length, text, term: /\w[\w ]*/.exec(match)![0] };
  });
  return [...commented, ...coded].sort((left, right) => left.start - right.start);
}

/** A suppression on an unchanged line is old. Of the others, as many are new as the file gained. */
function findNewSuppressions({ old, now, before, after }: ParsedFile): Suppression[] {
  const createLineGetter =
    (content: string | null) =>
    ({ start, end }: Span): string =>
      content!.slice(content!.lastIndexOf('\n', start) + 1, content!.indexOf('\n', end + 1) >>> 0);
  const listWithContext = (root: Node | undefined, content: string | null): (Suppression & { context: string })[] =>
    listSuppressions(root).map((suppression) => ({ ...suppression, context: createLineGetter(content)(suppression) }));
  const [oldSuppressions, currentSuppressions] = [listWithContext(old, before), listWithContext(now, after)];
  const moved = excludeItems(oldSuppressions, currentSuppressions, ({ context }) => context);
  return excludeItems(
    excludeItems(currentSuppressions, oldSuppressions, ({ context }) => context),
    moved,
    ({ text }) => text.replace(/\s/g, ''),
  );
}

const isCast = ({ term }: Suppression): boolean => term === 'as any';

function removeSuppressions(content: string, suppressions: Suppression[]): string {
  const starts = [0, ...suppressions.map(({ end }) => end)];
  return starts.map((start, index) => content.slice(start, suppressions[index]?.start)).join('');
}

/** A file's text without those of its new suppressions that a check could need. */
export function getUnsuppressedText(file: ParsedFile): string {
  return removeSuppressions(
    file.after ?? '',
    findNewSuppressions(file).filter((suppression) => !isExpected(suppression, file)),
  );
}

/** A cast is common in ordinary code, and a test may be about the type error that it expects. */
const isExpected = (suppression: Suppression, { role }: ParsedFile): boolean =>
  isCast(suppression) || (role === 'test' && suppression.term === '@ts-expect-error');

/** `settingsCandidates` are the exemptions that were added to settings files. */
export function findSuppressions(files: ParsedFile[], settingsCandidates: CandidateFinding[]): CandidateFinding[] {
  const added = new Map(files.map((file) => [file, findNewSuppressions(file)]));
  const exemptedPaths = new Set(settingsCandidates.filter(({ isPartial }) => !isPartial).map(({ file }) => file));
  const hasOnlySuppressions = (file: ParsedFile): boolean => {
    if (file.role === 'prose' || exemptedPaths.has(file.path)) return true;
    if (!file.old || !file.now) return false;
    const normalizeRoot = (root: Node): string => normalizeCode(root.children).replace(/[()]/g, '');
    const fileSuppressions = added.get(file)!;
    return (
      normalizeRoot(file.old) ===
      normalizeRoot(
        fileSuppressions.length ? parse(removeSuppressions(file.after!, fileSuppressions), file.language!) : file.now,
      )
    );
  };
  const isSuppressionOnlyChange =
    (settingsCandidates.length > 0 || [...added.values()].some(({ length }) => length)) &&
    files.every(hasOnlySuppressions);
  const inCode = [...added].flatMap(([file, addedSuppressions]) =>
    addedSuppressions
      .filter((suppression) => isSuppressionOnlyChange || !isCast(suppression))
      .map((suppression): CandidateFinding => ({
        kind: 'suppression',
        file: file.path,
        line: getLineNumber(file.now!.source, suppression.start),
        message: `\`${toSingleLine(suppression.text, 80)}\` suppresses a check`,
        severity: isSuppressionOnlyChange || !isExpected(suppression, file) ? 'held' : 'note',
      })),
  );
  return [...inCode, ...settingsCandidates].map((candidate) =>
    isSuppressionOnlyChange
      ? { ...candidate, message: `${candidate.message}, and the change holds nothing else` }
      : { ...candidate, when: 'check-needs-it' },
  );
}
