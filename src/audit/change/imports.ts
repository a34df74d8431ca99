// Finds the project files that a test can reach, if its imports determine that.
import path from 'node:path';
import { getFileRole } from './file-roles';
import type { Tree } from './types';

const MAX_FILE_COUNT = 200;
const RELATIVE = /(?:\b(?:from|import|require)\s*\(?\s*['"](?=\.)|\brequire_relative\s*\(?['"])([^'"\n]+)/g;
const PYTHON = /^[ \t]*(?:from +([\w.]+) +import +(\([^)]*\)|.*)|import +(.*))/gm;
/** Dependencies that no relative import shows: an alias, another process, a server, a dynamic import. */
const INDIRECT_DEPENDENCY =
  /['"][@~#$]\/|['"](src|lib|app)\/|child_process|execa|subprocess|playwright|importlib|import\.meta\.glob|\bfetch\(|\b(require|import)\((?!['"])/;

const stripExtension = (name: string): string => name.replace(/(\/(index|__init__))?(\.([cm]?[jt]sx?|py|rb))?$/, '');

/** Indexes `paths` by the keys that `listImportKeys` returns. A Python module matches by any suffix of its path. */
function indexModules(paths: string[]): Map<string, { path: string }[]> {
  const entries = paths.flatMap((file) => {
    const parts = stripExtension(file).split('/');
    const suffixes = file.endsWith('.py') ? parts.map((_, index) => `/${parts.slice(index).join('/')}`) : [];
    return [stripExtension(file), ...suffixes].map((key) => ({ key, path: file }));
  });
  return Map.groupBy(entries, ({ key }) => key);
}

function listImportKeys(file: string, content: string): string[] {
  if (!file.endsWith('.py')) {
    const directory = path.posix.dirname(file);
    return [...content.matchAll(RELATIVE)].map(([, name]) => stripExtension(path.posix.join(directory, name!)));
  }
  const modules = [...content.matchAll(PYTHON)].flatMap(([, from, names, plain]) =>
    from === undefined
      ? (plain!.match(/[\w.]+/g) ?? [])
      : [from, ...(names!.match(/\w+/g) ?? []).map((name) => `${from}.${name}`)],
  );
  // Importing a module runs each package above it.
  return modules.flatMap((name) =>
    name
      .split('.')
      .filter(Boolean)
      .map((_, index, parts) => `/${parts.slice(0, index + 1).join('/')}`),
  );
}

/** The imports of `roots` and of each file that they reach. Null for a file with a dependency that no import shows. */
async function readImportGraph(roots: string[], tree: Tree): Promise<Map<string, string[] | null>> {
  const graph = new Map<string, string[] | null>();
  const modules = indexModules(roots.length ? await tree.list() : []);
  for (let frontier = roots; frontier.length;) {
    const contents = await tree.read(frontier);
    for (const [index, file] of frontier.entries()) {
      const content = contents[index] ?? '';
      const imported = listImportKeys(file, content).flatMap(
        (key) => modules.get(key)?.slice(0, MAX_FILE_COUNT + 1) ?? [],
      );
      graph.set(file, INDIRECT_DEPENDENCY.test(content) ? null : [...new Set(imported.map((module) => module.path))]);
    }
    frontier = [...new Set(frontier.flatMap((file) => graph.get(file) ?? []))].filter((file) => !graph.has(file));
  }
  return graph;
}

/**
 * The source files that each of `tests` imports, directly or transitively. A test is omitted if it may reach more than
 * its imports show.
 */
export async function findReachableSources(tests: string[], tree: Tree): Promise<Map<string, string[]>> {
  const roots = [...new Set(tests)].filter((test) => /\.([cm]?[jt]sx?|py)$/.test(test));
  const graph = await readImportGraph(roots, tree);
  const listSources = (test: string): string[] => {
    const reached = new Set([test]);
    for (const file of reached) {
      const imported = graph.get(file);
      if (!imported || reached.size > MAX_FILE_COUNT || imported.length > MAX_FILE_COUNT) return [];
      for (const next of imported) reached.add(next);
    }
    return [...reached].filter((file) => getFileRole(file) === 'source');
  };
  return new Map(roots.map((test) => [test, listSources(test)] as const).filter(([, sources]) => sources.length));
}
