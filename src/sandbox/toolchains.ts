// What package managers and compilers need in the sandbox: their registries and their caches.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findProgram } from '../process/detach';
import { expandHome, isInside, readText } from '../util/files';
import { splitWords } from '../util/format';
import { type Access, resolveUserPath, tryCreateDirectory } from './policy';

const PUBLIC_REGISTRIES = splitWords(`
  registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io jsr.io nodejs.org pypi.org files.pythonhosted.org
  crates.io index.crates.io static.crates.io static.rust-lang.org proxy.golang.org sum.golang.org
  rubygems.org index.rubygems.org repo.hex.pm builds.hex.pm repo.maven.apache.org repo1.maven.org
  plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org repo.packagist.org api.nuget.org`);
/** proxy.golang.org redirects large modules to this host. */
const GO_STORAGE_HOST = 'storage.googleapis.com';

const CACHE_VARIABLE =
  /^(XDG_CACHE_HOME|p?npm_config_(cache|store_dir)|YARN_CACHE_FOLDER|COREPACK_HOME|(PIP|UV|POETRY)_CACHE_DIR|GO(MOD)?CACHE|CARGO_TARGET_DIR|S?CCACHE_DIR)$/i;
const CACHE_SETTING =
  /^\s*(?:cache|cache-dir|store-dir|storeDir|target-dir|GO(?:MOD)?CACHE)\s*[=:]\s*["']?([~/][^"'\r\n]*)/gm;
const REGISTRY_VARIABLE = /^(GOPROXY|(p?npm_config|YARN|COREPACK|BUN_CONFIG|PIP|UV|CARGO)_.*(REGISTRY|INDEX).*)$/i;
/** A line that sets a registry, or that continues a list of them. */
const REGISTRY_SETTING = /^(?!\s*[#;])(?:.*(?:registry|index|goproxy|\burl\b).*|\s+https?:.*)$/gim;

const PROJECT_SETTINGS = splitWords(`
  .npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml bunfig.toml uv.toml pyproject.toml Pipfile requirements.txt .cargo/config.toml`);
const USER_SETTINGS = splitWords(`
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml .pip/pip.conf .config/pip/pip.conf
  .config/uv/uv.toml .config/go/env .m2/settings.xml`);
const MACOS_SETTINGS = ['pip/pip.conf', 'go/env'].map((name) => `Library/Application Support/${name}`);

const getCargoHome = (): string => process.env.CARGO_HOME ?? resolveUserPath('.cargo');
const joinEach = (directory: string, names: string): string[] =>
  splitWords(names).map((name) => path.join(directory, name));

function getPnpmStore(): string {
  const { PNPM_HOME, XDG_DATA_HOME } = process.env;
  const dataDirectory = XDG_DATA_HOME ?? resolveUserPath(process.platform === 'darwin' ? 'Library' : '.local/share');
  return path.join(PNPM_HOME ?? path.join(dataDirectory, 'pnpm'), 'store');
}

/** The default cache directories, by the program that fills them. */
function getCachesByProgram(): Record<string, string[]> {
  const { GOPATH, GRADLE_USER_HOME } = process.env;
  return {
    sh: joinEach(os.homedir(), process.platform === 'darwin' ? '.cache Library/Caches' : '.cache'),
    npm: [resolveUserPath('.npm')],
    // The others hold the version of pnpm that a project pins.
    pnpm: joinEach(path.dirname(getPnpmStore()), 'store .tools package-manager-envs package-manager-store'),
    yarn: [resolveUserPath('.yarn/berry')],
    bun: [resolveUserPath('.bun/install/cache')],
    pipenv: [resolveUserPath('.local/share/virtualenvs')],
    cargo: joinEach(getCargoHome(), 'registry git'),
    go: [path.join(GOPATH?.split(path.delimiter)[0] || resolveUserPath('go'), 'pkg')],
    java: [
      ...joinEach(resolveUserPath('.m2'), 'repository wrapper'),
      ...joinEach(GRADLE_USER_HOME ?? resolveUserPath('.gradle'), 'caches wrapper daemon native workers .tmp'),
    ],
    mix: [resolveUserPath('.hex/packages')],
    dotnet: [resolveUserPath('.nuget/packages')],
  };
}

function listVariableValues(namePattern: RegExp): string[] {
  return Object.entries(process.env).flatMap(([name, value]) => (value && namePattern.test(name) ? value : []));
}

/** The text of the user's and the project's package manager settings. */
function readToolchainSettings(projectDirectories: string[]): string {
  return [
    ...[...USER_SETTINGS, ...MACOS_SETTINGS].map(resolveUserPath),
    ...joinEach(getCargoHome(), 'config.toml config'),
    ...listVariableValues(/^(npm_config_(user|global)config|PIP_CONFIG_FILE|UV_CONFIG_FILE|GOENV)$/i),
    '/etc/pip.conf',
    ...projectDirectories.flatMap((directory) => PROJECT_SETTINGS.map((name) => path.join(directory, name))),
  ]
    .map((file) => readText(file) ?? '')
    .join('\n');
}

function listConfiguredRegistries(settings: string): string[] {
  return [...(settings.match(REGISTRY_SETTING) ?? []), ...listVariableValues(REGISTRY_VARIABLE)]
    .flatMap((line) => line.match(/https?:\/\/[^\s"'<>,|]+/g) ?? [])
    .flatMap((url) => URL.parse(url)?.host ?? [])
    .filter((host) => /^[\w.-]+(:\d+)?$/.test(host));
}

/** pnpm cannot hard-link across the sandbox's mounts, and would then create an empty store in each worktree. */
function buildPnpmVariables(projectDirectories: string[], settings: string): Record<string, string> {
  const usesPnpm = projectDirectories.some((directory) => fs.existsSync(path.join(directory, 'pnpm-lock.yaml')));
  if (!usesPnpm || /store-?dir/i.test(settings) || listVariableValues(/^p?npm_config_store_dir$/i).length) return {};
  const store = getPnpmStore();
  tryCreateDirectory(store);
  // pnpm 10 and earlier read the first.
  return { npm_config_store_dir: store, pnpm_config_store_dir: store };
}

/** `projectDirectories` are in the user's checkout: an agent could edit the settings in a worktree. */
export function prepareToolchainAccess(projectDirectories: string[]): Access {
  const settings = readToolchainSettings(projectDirectories);
  const configuredCaches = [
    ...listVariableValues(CACHE_VARIABLE),
    ...[...settings.matchAll(CACHE_SETTING)].map(([, directory = '']) => expandHome(directory.trim())),
  ].filter(
    (cache) =>
      path.isAbsolute(cache) &&
      !isInside(cache, os.homedir()) &&
      !projectDirectories.some((directory) => isInside(directory, cache) || isInside(cache, directory)),
  );
  const caches = Object.entries(getCachesByProgram());
  const installedCaches = caches.flatMap(([program, directories]) => (findProgram(program) ? directories : []));
  [...configuredCaches, ...installedCaches].forEach(tryCreateDirectory);
  return {
    variables: buildPnpmVariables(projectDirectories, settings),
    network: [
      ...PUBLIC_REGISTRIES,
      ...(findProgram('go') ? [GO_STORAGE_HOST] : []),
      ...listConfiguredRegistries(settings),
    ],
    write: [
      ...configuredCaches,
      ...caches.flatMap(([, directories]) => directories),
      // Cargo's locks and its record of cache use.
      ...joinEach(getCargoHome(), '.package-cache .package-cache-mutate .global-cache'),
    ],
  };
}
