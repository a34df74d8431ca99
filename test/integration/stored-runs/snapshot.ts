// Serializes a project to text and restores it: its files, its worktrees, git's files and objects, and the state
// directory.
import assert from 'node:assert/strict';
import { isUtf8 } from 'node:buffer';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { deflateSync } from 'node:zlib';
import { writeFiles } from '../../support/temp';

const ROOT = '<ROOT>';
const REPOSITORIES = ['shop/.git', 'remote.git'];
/** The harness's directories, data that is stored in another form, and bulky files that no run reads again. */
const EXCLUDED_PATTERNS = [
  /^(home|control)\//,
  /\.git\/(objects|hooks|description|ralph-worktrees\/(reserve|packages))/,
  /\/index$/,
  /\/logs\/\d+-(prompt\.md|agent\.log)$/,
];

const mapValues = (object, transform) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, transform(value, key)]));
const getJournalPath = (summary) => summary.replace(/summary\.json$/, 'journal.jsonl');
const isSummary = (file) => file.endsWith('/summary.json');

/** A summary cache is valid for the journal size that it records, so that size is adjusted for the new path length. */
function relocateFiles(files, from, to) {
  return mapValues(files, (text, file) => {
    const moved = text.replaceAll(from, to);
    if (!isSummary(file)) return moved;
    const covered = Buffer.from(files[getJournalPath(file)]).subarray(0, JSON.parse(text).size);
    return moved.replace(/"size":\d+/, `"size":${Buffer.byteLength(String(covered).replaceAll(from, to))}`);
  });
}

/** `{ "<type> <id>": text }`, with a tree as `git ls-tree` prints it. */
function readObjects(project, gitDir) {
  const runGit = (...args) => execFileSync('git', args, { cwd: gitDir, env: project.env, encoding: 'utf8' });
  const names = runGit('cat-file', '--batch-all-objects', '--batch-check=%(objecttype) %(objectname)')
    .trim()
    .split('\n');
  return Object.fromEntries(names.map((name) => [name, runGit('cat-file', '-p', name.split(' ')[1])]));
}

function writeObject(gitDir, name, text) {
  const [type, id] = name.split(' ');
  const entries = [...text.matchAll(/^0?(\d+) \w+ (\w+)\t(.*)$/gm)];
  const encodeTreeEntries = () =>
    entries.flatMap(([, mode, hex, file]) => [Buffer.from(`${mode} ${file}\0`), Buffer.from(hex, 'hex')]);
  const body = type === 'tree' ? Buffer.concat(encodeTreeEntries()) : Buffer.from(text);
  const object = Buffer.concat([Buffer.from(`${type} ${body.length}\0`), body]);
  assert.equal(createHash('sha1').update(object).digest('hex'), id, `the stored ${name} has been altered`);
  writeFiles(gitDir, { [`objects/${id.slice(0, 2)}/${id.slice(2)}`]: deflateSync(object) });
}

export function snapshotProject(project) {
  const resolveInRoot = (file) => path.join(project.root, file);
  const names = fs
    .readdirSync(project.root, { recursive: true, encoding: 'utf8' })
    .filter(
      (file) => !EXCLUDED_PATTERNS.some((pattern) => pattern.test(file)) && fs.statSync(resolveInRoot(file)).isFile(),
    )
    .sort();
  const readByName = (list, read) => Object.fromEntries(list.map((name) => [name, read(resolveInRoot(name))]));
  const checkouts = ['shop', ...names.filter((file) => /^[^/]+\/\.git$/.test(file)).map(path.dirname)];
  const texts = readByName(names, (file) => {
    const content = fs.readFileSync(file);
    assert.ok(isUtf8(content), `${file} is not UTF-8, so it cannot be stored as text`);
    return String(content);
  });
  return {
    files: relocateFiles(texts, project.root, ROOT),
    // A run tells an agent's files from older ones by their times.
    written: readByName(
      names.filter((file) => !file.includes('.git/')),
      (file) => Math.floor(fs.statSync(file).mtimeMs),
    ),
    indexes: readByName(checkouts, (directory) => `${project.git('-C', directory, 'ls-files', '--stage')}\n`),
    objects: readByName(
      REPOSITORIES.filter((name) => fs.existsSync(resolveInRoot(name))),
      (gitDir) => readObjects(project, gitDir),
    ),
  };
}

/** Replaces the project's repositories. */
export function restoreSnapshot(project, { files, written, indexes, objects }) {
  const resolveInRoot = (file) => path.join(project.root, file);
  writeFiles(project.root, { shop: null, 'remote.git': null });
  writeFiles(project.root, relocateFiles(files, ROOT, project.root));
  for (const [file, ms] of Object.entries(written)) fs.utimesSync(resolveInRoot(file), new Date(ms), new Date(ms));
  for (const [gitDir, stored] of Object.entries(objects))
    for (const [name, text] of Object.entries(stored)) writeObject(resolveInRoot(gitDir), name, text);
  for (const [directory, input] of Object.entries(indexes)) {
    const options = { cwd: resolveInRoot(directory), env: project.env };
    execFileSync('git', ['update-index', '--index-info'], { ...options, input });
    execFileSync('git', ['update-index', '-q', '--refresh'], options);
  }
}
