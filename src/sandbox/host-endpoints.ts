// The Unix sockets and TCP ports that listen outside the sandbox, on Linux. They are listed, never contacted.
import fs from 'node:fs';
import path from 'node:path';
import { tryOrNull } from '../util/errors';
import { readText, toRealPath, tryLstat } from '../util/files';
import { resolveUserPath } from './policy';

const MAX_SEARCH_DEPTH = 4;
/** Removable drives are mounted here. */
const MEDIA_DIRECTORY = '/run/media';

export const isSocket = (file: string): boolean => tryOrNull(() => tryLstat(toRealPath(file)))?.isSocket() ?? false;

function findSockets(directory: string, depth: number): string[] {
  if (depth === 0 || directory === MEDIA_DIRECTORY) return [];
  return (tryOrNull(() => fs.readdirSync(directory, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const file = path.join(directory, entry.name);
    return entry.isSocket() ? [file] : entry.isDirectory() ? findSockets(file, depth - 1) : [];
  });
}

/**
 * The kernel lists the sockets of this network namespace. One that is mounted from another, as Docker's is in a
 * container, is found in the usual directories or through the variable that names it.
 */
export function listHostSockets(): string[] {
  const bound = (readText('/proc/net/unix') ?? '').match(/(?<=\d )\/.*$/gm) ?? [];
  const named = Object.values(process.env).flatMap((value = '') => /^(?:unix:\/\/)?(\/.+)$/.exec(value)?.[1] ?? []);
  const found = ['/run', resolveUserPath('.docker')].flatMap((directory) => findSockets(directory, MAX_SEARCH_DEPTH));
  return [...new Set([...new Set([...bound, ...named, ...found])].filter(isSocket).map(toRealPath))];
}

export function listHostPorts(): number[] {
  const table = ['tcp', 'tcp6'].map((name) => readText(`/proc/net/${name}`) ?? '').join('');
  return [...table.matchAll(/:([\dA-F]{4}) 0+:0000 0A /g)].map(([, port = '']) => parseInt(port, 16));
}
