import picomatch from 'picomatch';

/**
 * Converts a plan's file pattern to a glob: `{version}` and `<name>` are wildcards; `[id]` and `(group)` are literal
 * directory names.
 */
export function toGlob(name: string): string {
  return name.replace(/\{[^{},]*\}|<[^<>]*>/g, '*').replace(/[[\]()!]/g, '\\$&');
}

/** Whether `pattern`, a file, directory or glob from a plan, includes `path`. */
export function coversPath(pattern: string, path: string): boolean {
  const name = pattern.replace(/^\.\/|\/$/g, '');
  if (`${path}/`.startsWith(`${name}/`)) return true;
  const glob = toGlob(name);
  // Each wildcard multiplies the backtracking, and no real pattern has this many.
  if (!/[*?{]/.test(glob) || glob.length > 1000 || glob.split(/\*+/).length > 6) return false;
  return picomatch.isMatch(path, [glob, `${glob}/**`], { dot: true });
}
