import path from 'node:path';
import { quoteShell } from '../../../process/shell';
import { listDirectory, tryLstat } from '../../../util/files';
import { readJunit } from '../formats/junit';
import type { RunnerAdapter } from './adapter';
import { createShim } from './shim';

/**
 * Adds `--log-junit` when `php` starts PHPUnit, as it does for `vendor/bin/phpunit`. A run that stops at a failure
 * would omit the remaining tests, so it gets no report.
 */
export const preparePhpunit: RunnerAdapter = (invocation) => {
  const { reportDirectory } = invocation;
  const body = [
    'case "${1##*/} $*" in',
    '  *--log-junit*|*--stop-on-*) ;;',
    `  'phpunit '*) grep -qsE 'stopOn[A-Za-z]+=.true' phpunit*.xml phpunit.xml.dist || {`,
    `    script=$1; shift; set -- "$script" --log-junit ${quoteShell(path.join(reportDirectory, 'phpunit-'))}$$.xml "$@"; } ;;`,
    'esac',
  ].join('\n');
  return {
    env: createShim(invocation, 'php', body),
    *readReports() {
      for (const name of listDirectory(reportDirectory).filter((entry) => /^phpunit-\d+\.xml$/.test(entry))) {
        const file = path.join(reportDirectory, name);
        if (!tryLstat(file)?.size) throw new Error(`PHPUnit exited before it wrote ${file}`);
        yield* readJunit(file);
      }
    },
  };
};
