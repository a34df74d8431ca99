// Builds the extension's details page. VS Code keeps only web and in-page links, and shows only https images.
import fs from 'node:fs';
import path from 'node:path';

const README = 'README.md';
const FENCED = /(^```[^]*?^```$)/m;
/** Matches a local image and the rest of its paragraph, which is its caption. */
const LOCAL_IMAGE = /^!\[[^\]]*\]\((?!https:)[^)]+\)\n(?:.+\n)*\n*/gm;
const LOCAL_LINK = /\[([^\]]+)\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g;

/** Uses GitHub's algorithm for heading slugs. */
const buildSlug = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

const buildAnchor = (file, slug = '') => `${path.posix.basename(file, '.md').toLowerCase()}--${slug}`;

/**
 * Converts `file` to a section of the page: adds anchors to its headings, and points its links to the anchors of
 * `files`.
 */
function buildPageSection(file, text, files) {
  const rewriteLink = (_link, linkText, target, slug) => {
    const linked = target ? path.posix.join(path.posix.dirname(file), target) : file;
    return files.includes(linked) ? `[${linkText}](#${buildAnchor(linked, slug)})` : linkText;
  };
  const rewriteProse = (prose) =>
    prose
      .replace(LOCAL_IMAGE, '')
      .replace(LOCAL_LINK, rewriteLink)
      .replace(/^(#+) (.+)$/gm, (_line, level, heading) => {
        return `${level} <a id="${buildAnchor(file, level === '#' ? '' : buildSlug(heading))}"></a>${heading}`;
      });
  return text
    .split(FENCED)
    .map((piece, index) => (index % 2 ? piece : rewriteProse(piece)))
    .join('');
}

/**
 * If package.json has a `repository`, the page is the README, and vsce points its images and links to that repository.
 * Otherwise the images cannot be served, so they are omitted, and the manual is appended so that the links have
 * targets.
 */
export function buildExtensionPage(root = '.') {
  const readProjectFile = (file) => fs.readFileSync(path.join(root, file), 'utf8');
  const readme = readProjectFile(README);
  if (JSON.parse(readProjectFile('package.json')).repository) return readme;

  const manual = fs
    .readdirSync(path.join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`)
    // Sort in the order of the README's table, which contains the last link to each page.
    .sort((left, right) => readme.lastIndexOf(left) - readme.lastIndexOf(right));
  const files = [README, ...manual];
  return files.map((file) => buildPageSection(file, readProjectFile(file), files)).join('\n');
}
