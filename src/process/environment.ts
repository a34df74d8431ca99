/**
 * Variables that would make a child act as part of the editor, of a test run, of another repository or of another
 * agent.
 */
const EXCLUDED_VARIABLES = [
  /^(VSCODE_.*|SNAP(_.*)?|GDK_PIXBUF_.*|.*_VSCODE_SNAP_ORIG|NODE_TEST_CONTEXT|NODE_CHANNEL_FD)$/,
  // The exceptions are the user's settings for installing Electron.
  /^ELECTRON_(?!MIRROR|CUSTOM_|CACHE|SKIP_|GET_|BUILDER_)/,
  /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/,
  /^GIT_(IMPLICIT_WORK_TREE|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH)$/,
  /^RALPH_(RUN|ITERATION|STAGE|PHASE|PLAN|TASK|READ_ONLY)$/,
];

/** The editor's snap stores each variable that it overrides under this suffix, with an empty value for an unset one. */
const SNAP_ORIGINAL_SUFFIX = '_VSCODE_SNAP_ORIG';

export function buildChildEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).flatMap(([name, value]) => {
    const original = process.env[name + SNAP_ORIGINAL_SUFFIX];
    return original === '' ? [] : [[name, original ?? value] as const];
  });
  return Object.fromEntries(inherited.filter(([name]) => !EXCLUDED_VARIABLES.some((pattern) => pattern.test(name))));
}

/** In VS Code's terminal, `GIT_ASKPASS` needs these to reach the editor. They are for our own pushes and fetches alone. */
export function getAskpassEnvironment(): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => name.startsWith('VSCODE_GIT_'));
  return Object.fromEntries(inherited) as Record<string, string>;
}
