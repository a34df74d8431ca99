// Builds the licence notices for all third-party code in the published packages.
import fs from 'node:fs';
import path from 'node:path';

const NOTICE_FILE = /^(licen[cs]e|notice|copying)/i;
const SEPARATOR = '-'.repeat(80);

/** Packages that are prebundled into another package, and so are absent from esbuild's metafiles. */
const PREBUNDLED = { 'node_modules/@dagrejs/dagre': ['node_modules/@dagrejs/graphlib'] };

/**
 * Copyright line of each grammar. All are MIT-licensed, and the package that compiles them ships only its own licence.
 */
export const GRAMMARS = {
  bash: '2017 Max Brunsfeld',
  'c-sharp': '2014-2023 Max Brunsfeld, Damien Guard, Amaan Qureshi, and contributors',
  go: '2014 Max Brunsfeld',
  java: '2017 Ayman Nadeem',
  python: '2016 Max Brunsfeld',
  ruby: '2016 Rob Rix',
  rust: '2017 Maxim Sokolov',
  tsx: '2017 Max Brunsfeld',
  typescript: '2017 Max Brunsfeld',
};

/** Other MIT-licensed code that is compiled into the grammar files. */
const GRAMMAR_DEPENDENCIES = {
  'tree-sitter': '2018-2024 Max Brunsfeld',
  'tree-sitter-javascript, which the TypeScript grammars extend': '2014 Max Brunsfeld',
  "Emscripten's runtime": '2010-2014 Emscripten authors',
  'musl libc': '2005-2020 Rich Felker, et al.',
};
const GRAMMAR_PACKAGE = 'node_modules/@vscode/tree-sitter-wasm';

const readTextFile = (...parts) => fs.readFileSync(path.join(...parts), 'utf8').replaceAll('\r\n', '\n');
const formatSection = (title, ...paragraphs) => [`${SEPARATOR}\n${title}\n${SEPARATOR}`, ...paragraphs].join('\n\n');

function formatMitLicence(copyright) {
  const terms = /Permission is hereby granted[^]*/.exec(readTextFile(GRAMMAR_PACKAGE, 'LICENSE'))[0];
  return `Copyright (c) ${copyright}\n\n${terms.replace(/^ +/gm, '').trim()}`;
}

function formatPackageNotice(directory) {
  const { name, version, license, author, repository } = JSON.parse(readTextFile(directory, 'package.json'));
  const files = fs.readdirSync(directory).filter((file) => NOTICE_FILE.test(file));
  const texts = files.sort().map((file) => readTextFile(directory, file).trimEnd());
  if (!texts.length && license === 'MIT' && author) texts.push(formatMitLicence(author.name ?? author));
  if (!texts.length)
    throw new Error(`${directory} is bundled, and has no licence file. Add its notice to build/notices.mjs.`);
  const credits = [author?.name ?? author, repository?.url ?? repository].filter(Boolean);
  return formatSection(`${name} ${version} (${license})`, ...(credits.length ? [credits.join('\n')] : []), ...texts);
}

/** Directories of the packages that contributed bytes to an output file. */
function listBundledPackages(metafiles) {
  const directories = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([file]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  return [...new Set(directories)].flatMap((directory) => [directory, ...(PREBUNDLED[directory] ?? [])]);
}

/** Builds the text of the notices file from the esbuild `metafiles` of all bundles. */
export function buildNotices(metafiles) {
  const packages = new Set([...listBundledPackages(metafiles), GRAMMAR_PACKAGE].map(formatPackageNotice));
  const grammars = Object.entries(GRAMMARS).map(([name, copyright]) => [`tree-sitter-${name}`, copyright]);
  const compiled = [...grammars, ...Object.entries(GRAMMAR_DEPENDENCIES)].map(([name, copyright]) =>
    formatSection(`${name} (MIT)`, formatMitLicence(copyright)),
  );
  const introduction =
    'Ralph Worktrees carries the software, grammars and icon font below, each under its own licence.';
  return `${[introduction, ...[...packages].sort(), ...compiled].join('\n\n')}\n`;
}
