import fs from 'node:fs';
import { isAlive } from '../../src/process/identity';
import { readStartTime } from '../../src/process/process-table';
import { waitUntil } from './temp';

export const isRunning = (pid) =>
  process.platform === 'win32' ? isAlive({ pid, startedAt: '' }) : readStartTime(pid) !== null;

/** Waits for the pid that a script writes to `file`. */
export const waitForPid = (file) => waitUntil(() => fs.existsSync(file) && Number(fs.readFileSync(file, 'utf8')), file);
