// VS Code reads activation events and menu conditions from package.json before it loads any code. This module derives
// those that depend on the plan formats.

const PROJECT_PATTERNS = ['ralph-worktrees.yaml', '**/ralph-worktrees.yaml', '.ralph/PROMPT.md'];
const FILE_MENUS = ['explorer/context', 'editor/context', 'editor/title/context'];
const GLOB_TOKENS = {
  '**/': String.raw`(.+[\\\/])?`,
  '*': String.raw`[^\\\/]*`,
  '/': String.raw`[\\\/]`,
  '.': String.raw`\.`,
};

/** The pattern accepts either path separator, and escapes every `/` as a `when` clause requires. */
const convertGlobToPattern = (glob) => glob.replace(/\*\*\/|[*/.]/g, (token) => GLOB_TOKENS[token]);

/** Returns a copy of `manifest` that activates for each of `formats`, and offers Generate on their plans. */
export function applyPlanFormats(manifest, formats) {
  const result = structuredClone(manifest);
  const planGlobs = formats.flatMap((format) => format.planGlobs);
  // VS Code tests a literal path directly, and searches for a glob, which may skip ignored files or time out.
  const patterns = [
    ...PROJECT_PATTERNS,
    ...formats.flatMap(({ markers }) => markers),
    ...planGlobs.map((glob) => `**/${glob}`),
  ];
  result.activationEvents = [
    ...patterns.map((pattern) => `workspaceContains:${pattern}`),
    ...manifest.activationEvents.filter((event) => !event.startsWith('workspaceContains:')),
  ];
  const planPattern = planGlobs.map(convertGlobToPattern).join('|');
  for (const entry of FILE_MENUS.flatMap((menu) => result.contributes.menus[menu])) {
    if (entry.command === 'ralphWorktrees.generate')
      entry.when = `resourcePath =~ /${GLOB_TOKENS['/']}(${planPattern})$/ && isWorkspaceTrusted`;
  }
  return result;
}
