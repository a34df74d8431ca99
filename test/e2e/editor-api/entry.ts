import path from 'node:path';
import Mocha from 'mocha';

/** The entry point that an extension host calls. */
export function run(): Promise<void> {
  const mocha = new Mocha({ timeout: 120_000, failZero: true, bail: true, color: false });
  mocha.addFile(path.join(__dirname, 'suite.js'));
  return new Promise((resolve, reject) => {
    mocha.run((failures) => (failures ? reject(new Error('The editor API suite failed.')) : resolve()));
  });
}
