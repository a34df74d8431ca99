// Classifies a file's role in the checks by its path.
import { isGsdPath, isInPlanningDirectory } from '../../plans/formats/gsd/paths';
import { detectLanguage, rust } from '../syntax/languages';

export type FileRole = 'test' | 'fixture' | 'source' | 'prose' | 'foreign' | 'other';

const FOREIGN = /(^|\/)(node_modules|vendor|third_party|\.venv|\.yarn|dist)\/|\.min\.js$/;
const TEST_DIRECTORY = /(^|\/)(tests?|specs?|__tests__|e2e)\//;
const FIXTURE =
  /(^|\/)(_*(fixtures?|(image_|file_)?snapshots)_*|test_?data|goldens?|cassettes|[\w.]+-snapshots)\/|\.(snap|golden|ambr|expected)$|\.(approved|verified|expected|golden)\.\w+$/;
const TEST_SUPPORT =
  /(^|\/)(conftest\.py|(jest|vitest|mocha|tests?)[.-]setup\.\w+|setup-?[tT]ests\.\w+|__mocks__\/.*)$|\.test-d\.ts$/;
const PROSE = /\.(mdx?|rst|adoc)$|(^|\/)((LICENSE|CHANGELOG|README|NOTES|TODO)(\.txt)?$|\.gitkeep$)/;
/** Programming languages that have no grammar here. Their files are classified, but not parsed. */
const UNPARSED_CODE =
  /\.(kt|scala|groovy|clj[cs]?|swift|mm?|php|dart|lua|p[lm]|r|jl|exs?|erl|hs|ml|fs|vb|zig|[ch](pp|xx)?|cc|vue|svelte)$/i;
const UNPARSED_TEST = /(Tests?|Spec|[._-](test|spec))\.\w+$|(^|\/)(test_[^/]*$|(Tests|\w+Test)\/)/;
const TOOL_SETTING =
  /(^|\/)(\.[^/]*|[^/]*\.config\.\w+|[tj]sconfig[^/]*|package(-lock)?\.json|requirements[^/]*|[^/]*\.(csproj|ini|cfg|toml))$/;

export const getBaseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** `cart` for `src/cart.js`, `test/cart.test.js`, `test_cart.py` and `CartTest.java`. */
export function getFileStem(path: string): string {
  return getBaseName(path)
    .replace(/\..*/, '')
    .replace(/^tests?[_-]|[_-](tests?|spec)$|(Tests?|Spec|IT)$/g, '')
    .toLowerCase();
}

export function getFileRole(path: string): FileRole {
  const language = detectLanguage(path);
  if (FOREIGN.test(path)) return 'foreign';
  if (FIXTURE.test(path) && !isGsdPath(path)) return 'fixture';
  if (PROSE.test(path) || isInPlanningDirectory(path)) return 'prose';
  if (!language && UNPARSED_CODE.test(path))
    return TEST_DIRECTORY.test(path) || UNPARSED_TEST.test(path) ? 'test' : 'source';
  if (!language)
    return TEST_DIRECTORY.test(path) && !TOOL_SETTING.test(path) && /\.\w+$/.test(path) ? 'fixture' : 'other';
  const isNamedAsTest = language === rust ? /(^|[/_])tests?\.rs$/.test(path) : language.collected.test(path);
  if (isNamedAsTest || TEST_DIRECTORY.test(path) || TEST_SUPPORT.test(path)) return 'test';
  return TOOL_SETTING.test(path) ? 'other' : 'source';
}
