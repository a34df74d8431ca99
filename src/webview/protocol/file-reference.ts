/**
 * Parses `src/a.ts`, `./src/a.ts:12-20` or `src/a.ts#L12`. The host reports which of these exist; the page links those.
 */
export function parseFileReference(text: string): { path: string; line?: number } | null {
  const [, path, line] = /^(?:\.\/)?([^\s:#]{1,300})(?:(?::|#L)(\d{1,7})[\dL,:-]*)?$/.exec(text) ?? [];
  return path ? { path, line: Number(line) || undefined } : null;
}
