// Inserts the generated sections into the repository's pull request template, and into a body that users may have
// edited since.
import { runGit, splitNulSeparated } from '../../git/git';
import { readBlobs } from '../../git/objects';
import { fitBody } from '../../github/comment-text';
import { stripHtmlComments } from '../../plans/parsing/markdown';
import { flattenSections, readSections } from '../../prp/sections';
import type { Run } from '../../runs/model/model';
import { decodeText } from '../../util/text';

/** The generated sections of a body, in order, each with a pattern for the template headings that it belongs under. */
const HEADING_PATTERNS = {
  built: /^(?:summary|description|overview|what\b|changes|proposed changes)/i,
  open: /\breviewers?\b|\bnotes\b|follow-?ups?|to ?do\b/i,
  proof: /\btest(?:s|ed|ing)?\b|\b(?:verif|validat)|\bevidence\b|\bproof\b/i,
};

type SectionName = keyof typeof HEADING_PATTERNS;
export type Sections = Record<SectionName, { heading: string; text: string }>;

const SECTION_NAMES = Object.keys(HEADING_PATTERNS) as SectionName[];
/** Three of them and a template must fit into one body, or the markers would be cut off. */
const MAX_SECTION_LENGTH = 16_000;
/** The directories in which GitHub searches for a template, in its order. */
const TEMPLATE_DIRECTORIES = ['.github/', '', 'docs/'];

const getMarkers = (name: SectionName): [string, string] => [
  `<!-- ralph-worktrees:${name} -->`,
  `<!-- /ralph-worktrees:${name} -->`,
];

function wrapInMarkers(name: SectionName, sections: Sections): string {
  const [start, end] = getMarkers(name);
  return `${start}\n${fitBody(sections[name].text, MAX_SECTION_LENGTH)}\n\n${end}`;
}

/** Reads the template from the run's base commit. Resolves to an empty string if there is none. */
export async function readPullRequestTemplate({ worktree, base }: Run): Promise<string> {
  const files = splitNulSeparated(
    await runGit(worktree, ['ls-tree', '-z', '--name-only', '--full-tree', base, '--', '.', '.github/', 'docs/']),
  );
  const isTemplateFile = (directory: string, file: string): boolean =>
    file.startsWith(directory) && /^pull_request_template(\.md|\.txt)?$/i.test(file.slice(directory.length));
  const candidates = TEMPLATE_DIRECTORIES.flatMap((directory) =>
    files.filter((file) => isTemplateFile(directory, file)),
  );
  const content = (
    await readBlobs(
      worktree,
      candidates.map((file) => `${base}:${file}`),
    )
  ).find(Boolean);
  return content ? fitBody(decodeText(content), MAX_SECTION_LENGTH) : '';
}

/** The template's text is kept, and its checkboxes are left for the user to check. */
export function fillTemplate(template: string, sections: Sections): string {
  const lines = template.split('\n');
  // A heading inside a comment is only an example.
  const visible = stripHtmlComments(template);
  const headings = flattenSections(readSections(visible)).slice(1);
  const usedLines = new Set<number>();
  const unmatchedSections: string[] = [];
  for (const name of SECTION_NAMES) {
    const heading = headings.find(
      ({ title, line }) => !usedLines.has(line) && HEADING_PATTERNS[name].test(title.replace(/^\P{L}+/u, '')),
    );
    if (heading) {
      usedLines.add(heading.line);
      lines[heading.line] += `\n\n${wrapInMarkers(name, sections)}\n`;
    } else unmatchedSections.push(`## ${sections[name].heading}\n\n${wrapInMarkers(name, sections)}`);
  }
  return [lines.join('\n').trim(), ...unmatchedSections].filter(Boolean).join('\n\n');
}

/** Replaces only the text between the markers. A section that someone has removed is not added again. */
export function updateBodySections(body: string, sections: Sections): string {
  return SECTION_NAMES.reduce(
    (text, name) => text.replace(new RegExp(getMarkers(name).join('[^]*?')), () => wrapInMarkers(name, sections)),
    body,
  );
}
