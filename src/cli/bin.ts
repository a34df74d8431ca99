import { getPackagePath } from '../util/package-root';
import { main } from './main';

const { stdout, stderr } = process;
// A reader such as `head` may close the pipe early.
stdout.on('error', () => undefined);
void main(process.argv.slice(2), { stdout, stderr, runner: getPackagePath('dist', 'runner.js') }).then(
  (code) => (process.exitCode = code),
);
