interface Fence {
  /** The indexes of its opening and closing lines. */
  open: number;
  close: number;
  language: string;
}

const FENCE = /^\s*(`{3,}|~{3,})(?![`~])\s*([^\s`]*)(?!\S)([^`]*)$/;

function parseFenceMarker(line: string): { mark: string; language: string } | null {
  const match = FENCE.exec(line.trim().slice(0, 200));
  return match && { mark: match[1] ?? '', language: (match[2] ?? '').toLowerCase() };
}

/**
 * Finds the closed code fences. If a marker is unmatched, only fences with a language are returned, so that it hides no
 * text.
 */
export function findFences(lines: string[]): Fence[] {
  const fences: Fence[] = [];
  let opening: { index: number; mark: string; language: string } | null = null;
  for (const [index, line] of lines.entries()) {
    const marker = parseFenceMarker(line);
    if (!marker || (opening && !marker.mark.startsWith(opening.mark))) continue;
    if (opening && !marker.language) {
      fences.push({ open: opening.index, close: index, language: opening.language });
      opening = null;
    } else {
      opening = { index, ...marker };
    }
  }
  return opening ? fences.filter((fence) => fence.language) : fences;
}

/** Finds the fences of a shell, and those with no language. */
export function findShellFences(lines: string[]): Fence[] {
  return findFences(lines).filter(({ language }) => /^(|bash|sh|shell|zsh|console)$/.test(language));
}

/** Returns `lines` with the lines of code fences replaced by empty strings. */
export function stripFences(lines: string[]): string[] {
  const prose = [...lines];
  for (const { open, close } of findFences(lines)) prose.fill('', open, close + 1);
  return prose;
}

/** Removes HTML comments, preserving line numbers. */
export function stripHtmlComments(text: string): string {
  // Matching an unclosed comment too keeps the search linear.
  return text.replace(/<!--[^]*?(-->|$)/g, (comment, closer) => (closer ? comment.replace(/.+/g, '') : comment));
}

export function parseHeading(line: string): { level: number; title: string } | null {
  const prefix = /^ {0,3}(#{1,6})[ \t]/.exec(line);
  return prefix && { level: prefix[1]?.length ?? 1, title: line.slice(prefix[0].length).trim() };
}

/** The index after the last line of the section whose heading is at `start`. */
export function findSectionEnd(lines: string[], start: number): number {
  const level = parseHeading(lines[start] ?? '')?.level ?? 0;
  let end = start + 1;
  while (end < lines.length && (parseHeading(lines[end] ?? '')?.level ?? Infinity) > level) end++;
  return end;
}

/** Checks the list item's checkbox, if it has one. */
export const markCheckbox = (line: string): string => line.replace(/^(\s*. )\[ \]/, '$1[x]');
export const clearCheckbox = (line: string): string => line.replace(/^(\s*. )\[x\]/i, '$1[ ]');

export function getIndentWidth(line: string): number {
  return line.length - line.trimStart().length;
}

/** Removes the block's common indentation, its leading and trailing whitespace, and each line's trailing whitespace. */
export function dedent(text: string): string {
  const [first = '', ...rest] = text.split('\n');
  const indent = rest.reduce(
    (minIndent, line) => (line.trim() ? Math.min(minIndent, getIndentWidth(line)) : minIndent),
    Infinity,
  );
  return [first, ...rest.map((line) => line.slice(indent))]
    .map((line) => line.trimEnd())
    .join('\n')
    .trim();
}

export function getFirstLine(text: string): string {
  return text.trim().split('\n', 1)[0]?.trim() ?? '';
}
