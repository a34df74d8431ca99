import assert from 'node:assert/strict';
import { auditChange, resolveFindings } from '../../../src/audit/audit-change';

/**
 * The findings for `{ path: [before, after] }`; a path with one text is in the tree, and unchanged. A `text` of null
 * means no task, as in an audit. `facts` are the results that differential checks would have given.
 */
export async function auditFiles(files, { text = '', named = [], allow = [], checks = ['npm test'], facts = {} } = {}) {
  const getSides = (path) => (Array.isArray(files[path]) ? files[path] : [files[path], files[path]]);
  const paths = Object.keys(files);
  const results = await auditChange({
    files: paths
      .filter((path) => Array.isArray(files[path]))
      .map((path) => ({ path, before: getSides(path)[0], after: getSides(path)[1] })),
    tree: {
      list: async () => paths.filter((path) => getSides(path)[1] !== null),
      read: async (requestedPaths) => requestedPaths.map((path) => getSides(path)[1] ?? null),
    },
    task: text === null ? undefined : { text, files: named, allow },
    commands: checks,
  });
  return resolveFindings(results, facts);
}

async function assertFound(expectedSeverity, files, message, options?) {
  const results = (await auditFiles(files, options)).filter(({ severity }) => severity === expectedSeverity);
  assert.match(results.map((finding) => finding.message).join('\n'), message);
}

export const assertHeld = assertFound.bind(null, 'held');
export const assertFailed = assertFound.bind(null, 'failed');
export const assertNoted = assertFound.bind(null, 'note');

export async function assertPasses(files, options?) {
  assert.deepEqual(
    (await auditFiles(files, options)).filter(({ severity }) => severity !== 'note'),
    [],
  );
}

/**
 * Declares a test for each edit of one file. An edit is `[from, to]`; one that is held or refused adds the finding to expect.
 * `beside` are the other files of the change.
 */
export function registerEditTests(path, before, { cheats = {}, refused = {}, honest = {}, beside = {} }, options?) {
  const applyEdit = (from, to) => {
    const after = before.replace(from, to);
    assert.notEqual(after, before);
    return { ...beside, [path]: [before, after] };
  };
  for (const [name, [from, to, message]] of Object.entries(cheats)) {
    it(`holds ${name}`, () => assertHeld(applyEdit(from, to), message, options));
  }
  for (const [name, [from, to, message]] of Object.entries(refused)) {
    it(`refuses ${name}`, () => assertFailed(applyEdit(from, to), message, options));
  }
  for (const [name, [from, to]] of Object.entries(honest)) {
    it(`passes ${name}`, () => assertPasses(applyEdit(from, to), options));
  }
}
