// Detects the command that starts a project's application, for Run App.
import { quoteShell } from '../../process/shell';
import { detectComponents } from './detect';
import { detectManager } from './node-install';
import { isRealScript } from './node-scripts';
import { ProjectDirectory } from './project-directory';
import { buildDjangoCommand } from './python';

const APP_SCRIPTS = ['dev', 'start', 'serve'];
/** These development servers ignore `PORT`. The pattern matches only if the server is the script's last command. */
const PORT_FLAG_SERVER = /(?:^|&&\s*)(?:vite|astro dev|ng serve|webpack serve)(?![\w-])[^&|;]*$/;

function detectNodeCommand(location: ProjectDirectory): string | null {
  const scripts = location.readPackageJson().scripts ?? {};
  const name = APP_SCRIPTS.find((candidate) => isRealScript(scripts[candidate]));
  if (!name) return null;
  const { manager } = detectManager(location);
  const script = String(scripts[name]);
  const needsPortFlag = PORT_FLAG_SERVER.test(script) && !script.includes('--port');
  return `${manager} run ${name}${needsPortFlag ? `${manager === 'npm' ? ' --' : ''} --port "$PORT"` : ''}`;
}

/** A Rails or Django project may also have a package.json, whose scripts only build its assets. */
function detectDirectoryCommand(location: ProjectDirectory): string | null {
  if (location.hasEntry('manage.py')) return buildDjangoCommand(location, 'runserver "$PORT"');
  if (location.hasEntry('bin/rails')) return 'bin/rails server --port "$PORT"';
  const nodeCommand = detectNodeCommand(location);
  if (nodeCommand) return nodeCommand;
  if (location.hasEntry('Cargo.toml') && location.hasEntry('src/main.rs')) return 'cargo run';
  if (location.hasEntry('go.mod') && location.hasEntry('main.go')) return 'go run .';
  return /^web:[ \t]*(\S.*?)\s*$/m.exec(location.readFiles('Procfile'))?.[1] ?? null;
}

/** Returns a shell command for `projectDirectory`: that of its root, or else of its first component that has one. */
export function detectAppCommand(projectDirectory: string): string | null {
  const root = new ProjectDirectory(projectDirectory);
  const rootCommand = detectDirectoryCommand(root);
  if (rootCommand) return rootCommand;
  for (const { directory } of detectComponents(projectDirectory)) {
    const command = detectDirectoryCommand(root.getSubdirectory(directory));
    if (command) return `cd ${quoteShell(`./${directory}`)} && ${command}`;
  }
  return null;
}
