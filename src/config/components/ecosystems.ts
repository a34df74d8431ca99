// The table of ecosystems. Those that need more than one function have a module of their own.
import path from 'node:path';
import picomatch from 'picomatch';
import { parseToml } from '../../util/toml';
import { detectDotnet } from './dotnet';
import { detectGradle, detectMaven } from './jvm';
import { NODE } from './node';
import { containsPath, isBelowTestDirectory } from './paths';
import { detectPhp } from './php';
import type { ProjectDirectory } from './project-directory';
import { PYTHON } from './python';
import type { Candidate, Ecosystem, Toolchain } from './types';
import { C_SOURCE, UNSUPPORTED_ECOSYSTEMS } from './unsupported';

interface CargoManifest {
  package?: { name?: unknown };
  workspace?: { members?: unknown; exclude?: unknown };
}

const toStrings = (value: unknown): string[] => (Array.isArray(value) ? value.map(String).filter(Boolean) : []);
const readCargoManifest = (location: ProjectDirectory): CargoManifest => parseToml(location.readFiles('Cargo.toml'));

function detectRust({ location, directory, ancestors }: Candidate): Toolchain | null {
  const manifest = readCargoManifest(location);
  const name = typeof manifest.package?.name === 'string' ? manifest.package.name : undefined;
  const isMember = ancestors.some(({ location: root, relativePath }) => {
    const { workspace } = readCargoManifest(root);
    if (!workspace || toStrings(workspace.exclude).some((excluded) => containsPath(excluded, relativePath)))
      return false;
    return toStrings(workspace.members).some((glob) => picomatch.isMatch(relativePath, glob.replace(/\/$/, '')));
  });
  if (isMember) return { name, language: 'rust', isCheckedByAncestor: true };
  if (isBelowTestDirectory(directory)) return null;
  // By default, Cargo selects only a workspace's root package or its default members.
  const scope = manifest.workspace ? ' --workspace' : '';
  const lockfileDirectory = location.listUpToRepositoryRoot().find((root) => root.hasEntry('Cargo.lock'));
  return {
    name,
    language: 'rust',
    setup: lockfileDirectory && { command: 'cargo fetch --locked', location: lockfileDirectory },
    build: `cargo build${scope}`,
    test: `cargo test${scope}`,
  };
}

/** `./...` stops at a nested module, so each module has its own commands. It fails in a module with no package. */
function detectGo({ location, directory, files }: Candidate): Toolchain | null {
  const hasPackage = files.some((file) => file.endsWith('.go') && path.posix.basename(file) !== 'tools.go');
  const hasTests = directory === '.' || files.some((file) => file.endsWith('_test.go'));
  if (!hasTests && (!hasPackage || isBelowTestDirectory(directory))) return null;
  return {
    name: /^module\s+"?(?:\S*?\/)??([^\s/"]+)(?:\/v\d+)?"?(?=\s|$)/m.exec(location.readFiles('go.mod'))?.[1],
    language: 'go',
    setup: location.hasEntry('go.sum') ? { command: 'go mod download' } : null,
    build: 'go build ./...',
    test: hasTests ? 'go test ./...' : null,
  };
}

function detectRuby({ location, directory, files }: Candidate): Toolchain | null {
  if (isBelowTestDirectory(directory)) return null;
  const rspec = location.hasEntry('.rspec') || files.some((file) => /^spec\/.*_spec\.rb$/.test(file));
  const rake = location.hasEntry('Rakefile') && files.some((file) => /^test\/.*\.rb$/.test(file));
  return {
    language: 'ruby',
    setup: { command: `${location.hasEntry('Gemfile.lock') ? 'BUNDLE_FROZEN=true ' : ''}bundle install` },
    test: rspec ? 'bundle exec rspec' : rake ? 'bundle exec rake test' : null,
  };
}

function detectElixir({ location, directory, ancestors }: Candidate): Toolchain | null {
  if (isBelowTestDirectory(directory)) return null;
  const identity = { name: /\bapp:\s*:(\w+)/.exec(location.readFiles('mix.exs'))?.[1], language: 'elixir' };
  const isUmbrellaApp = ancestors.some(
    ({ location: root, relativePath }) =>
      /\bapps_path:\s*"([^"]+)"/.exec(root.readFiles('mix.exs'))?.[1] === path.posix.dirname(relativePath),
  );
  if (isUmbrellaApp) return { ...identity, isCheckedByAncestor: true };
  return {
    ...identity,
    setup: { command: `mix deps.get${location.hasEntry('mix.lock') ? ' --check-locked' : ''}` },
    build: 'mix compile',
    test: location.hasEntry('test', 'apps') ? 'mix test' : null,
  };
}

function detectMake({ location, directory, ancestors }: Candidate): Toolchain | null {
  const makefile =
    location.readFiles('GNUmakefile') || location.readFiles('makefile') || location.readFiles('Makefile');
  const targets = [...makefile.matchAll(/^([^\s#:=][^#:=\n]*)::?(?![:=])/gm)].flatMap((rule) => rule[1]!.split(/\s+/));
  const findMakeCommand = (target: string): string | null => (targets.includes(target) ? `make ${target}` : null);
  // A nested Makefile is usually a part of a recursive build, or builds an image or documentation.
  const isPart = !targets.includes('test') || ancestors.some(({ toolchain }) => toolchain.test);
  if (directory !== '.' && (isPart || isBelowTestDirectory(directory))) return null;
  return { language: null, build: findMakeCommand('build'), test: findMakeCommand('test') };
}

/** React Native, Capacitor and Flutter generate native projects, which need a platform SDK. */
const isStandalone = (location: ProjectDirectory): boolean =>
  !location
    .listUpToRepositoryRoot()
    .some(
      (root) => /^(android|ios)$/.test(path.basename(root.dir)) && root.hasEntry('../package.json', '../pubspec.yaml'),
    );

const JVM_SOURCE = /\.(java|kt|scala|groovy)$/;

/** Supplies the steps that no other ecosystem in its directory has, and may check source of any language. */
export const MAKE: Ecosystem = {
  name: 'make',
  manifest: /^(GNUm|[Mm])akefile$/,
  source: C_SOURCE,
  detect: detectMake,
};

/** In order of precedence. */
export const ECOSYSTEMS: Ecosystem[] = [
  NODE,
  { name: 'rust', manifest: /^Cargo\.toml$/, source: /\.rs$/, detect: detectRust },
  { name: 'go', manifest: /^go\.mod$/, source: /\.go$/, detect: detectGo },
  PYTHON,
  { name: 'ruby', manifest: /^Gemfile$/, source: /\.rb$/, isManifestDirectory: isStandalone, detect: detectRuby },
  { name: 'php', manifest: /^composer\.json$/, source: /\.php$/, detect: detectPhp },
  { name: 'elixir', manifest: /^mix\.exs$/, source: /\.exs?$/, detect: detectElixir },
  {
    name: 'gradle',
    manifest: /^(build|settings)\.gradle(\.kts)?$/,
    source: JVM_SOURCE,
    isManifestDirectory: isStandalone,
    detect: detectGradle,
  },
  { name: 'maven', manifest: /^pom\.xml$/, source: JVM_SOURCE, detect: detectMaven },
  { name: 'dotnet', manifest: /\.(slnx?|(cs|fs|vb)proj)$/, source: /\.(cs|fs|vb|razor)$/, detect: detectDotnet },
  MAKE,
  ...UNSUPPORTED_ECOSYSTEMS,
];
