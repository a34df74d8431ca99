// The lower bound of the editor's benchmarks: what VS Code takes for an extension that does almost nothing.
import fs from 'node:fs';
import { globSync } from 'tinyglobby';

export const MINIMAL_EXTENSION = {
  logLine: 'Ran git.',
  command: 'Ralph: Open Configuration',
  panelTitle: 'Empty panel',
  panelText: 'Static text',
};

/** Runs one git command on activation, and opens a panel of static text on a command. */
const SOURCE = `const { commands, window } = require('vscode');
const { logLine, panelTitle, panelText } = ${JSON.stringify(MINIMAL_EXTENSION)};
exports.activate = () => {
  const log = window.createOutputChannel('Ralph', { log: true });
  require('node:child_process').execFile('git', ['--version'], () => log.info(logLine + ' at ' + Date.now()));
  Object.assign(window.createStatusBarItem(), { text: 'Ralph' }).show();
  commands.registerCommand('ralphWorktrees.openConfiguration', () => {
    window.createWebviewPanel('empty', panelTitle, -1, { enableScripts: true }).webview.html = panelText;
  });
};`;

export const findEntryPoint = (editor) =>
  globSync('extensions/*/dist/extension.js', { cwd: editor.dir, absolute: true })[0];

/** Replaces the installed extension's code, and keeps its manifest, for the windows that `measure` opens. */
export async function withMinimalExtension(editor, measure) {
  const entryPoint = findEntryPoint(editor);
  const original = fs.readFileSync(entryPoint);
  fs.writeFileSync(entryPoint, SOURCE);
  try {
    return await measure();
  } finally {
    fs.writeFileSync(entryPoint, original);
  }
}
