// No Elixir grammar ships with the others. Its tests are structured like RSpec's, so the Ruby grammar parses their
// outline.

const OPENER = /^([ \t]*)(?:test|describe|property) +"(?:\\.|[^"\\#]|#(?!\{))*"/;
const STATEMENT = /^([ \t]*)(assert\w*|refute\w*|flunk|@(?:module|describe)tag)\b(?=.{2})/;

/** Ruby of the same length: the lines that open and close tests, and a call in place of each assertion and tag. */
export function toRubyOutline(content: string): string {
  const closers: string[] = [];
  const convertLine = (line: string): string => {
    const [opener, indent] = OPENER.exec(line) ?? [];
    if (opener && line.trimEnd().length < opener.length + 3) return opener;
    if (opener && line.includes(' do:')) return `${opener.padEnd(line.length - 2)}{}`;
    if (opener) {
      closers.push(`${indent}end`);
      return `${opener} do`;
    }
    if (line.trimEnd() === closers.at(-1)) return closers.pop()!;
    const [statement] = STATEMENT.exec(line) ?? [];
    if (statement) return `${statement.replace('@', '_')} `.padEnd(line.length, 'x');
    return /^\s*#/.test(line) ? line : '';
  };
  return content.replace(/.+/g, (line) => convertLine(line).padEnd(line.length));
}
