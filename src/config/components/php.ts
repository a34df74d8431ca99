import path from 'node:path';
import { readJson } from '../../util/files';
import { isRealScript } from './node-scripts';
import { isBelowTestDirectory } from './paths';
import type { Candidate, Toolchain } from './types';

interface ComposerManifest {
  name?: unknown;
  require?: object;
  'require-dev'?: object;
  scripts?: { test?: unknown } | null;
}

const PHPUNIT_CONFIGS = ['phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml'];

function findTestCommand({ location, files }: Candidate, manifest: ComposerManifest): string | null {
  // By default, Composer ends a script after five minutes.
  if ([manifest.scripts?.test].flat().some(isRealScript)) return 'composer run-script --timeout=0 test';
  const packages = Object.keys({ ...manifest.require, ...manifest['require-dev'] });
  if (packages.includes('pestphp/pest')) return 'vendor/bin/pest';
  if (packages.includes('symfony/phpunit-bridge') && location.hasEntry('bin/phpunit')) return 'php bin/phpunit';
  const isInstalled =
    packages.includes('phpunit/phpunit') || location.readFiles('composer.lock').includes('"name": "phpunit/phpunit"');
  const phpunit = isInstalled ? 'vendor/bin/phpunit' : 'phpunit';
  if (location.hasEntry(...PHPUNIT_CONFIGS)) return phpunit;
  return isInstalled && files.some((file) => /^tests\/.*Test\.php$/.test(file)) ? `${phpunit} tests` : null;
}

export function detectPhp(candidate: Candidate): Toolchain | null {
  const { location, directory, ancestors } = candidate;
  if (isBelowTestDirectory(directory)) return null;
  const manifest: ComposerManifest = readJson(path.join(location.dir, 'composer.json')) ?? {};
  const identity = { name: typeof manifest.name === 'string' ? manifest.name : undefined, language: 'php' };
  // The root of a monorepo installs and tests the packages that it splits off.
  if (!location.hasEntry('composer.lock') && ancestors.some(({ toolchain }) => toolchain.test))
    return { ...identity, isCheckedByAncestor: true };
  // Even with no dependencies, the install writes the autoloader.
  const setup = { command: 'composer install --no-interaction' };
  return { ...identity, setup, test: findTestCommand(candidate, manifest) };
}
