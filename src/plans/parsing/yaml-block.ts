import { readFrontmatter } from './frontmatter';
import { dedent, findFences } from './markdown';

/** Parses the last code block of `markdown` that has the top-level YAML key `key`. Returns an empty object without one. */
export function readYamlBlock(markdown: string, key: string): Record<string, unknown> {
  const lines = markdown.split(/\r?\n/);
  const blocks = findFences(lines).map(({ open, close }) => {
    const body = lines.slice(open + 1, close).filter((line) => line.trim() !== '---');
    return readFrontmatter(`---\n${dedent(['', ...body].join('\n'))}\n---\n`).data;
  });
  return blocks.findLast((data) => key in data) ?? {};
}
