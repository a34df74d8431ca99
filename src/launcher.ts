// The entry point of dist/cli.js and dist/runner.js. Each runs the bundle of the same name, such as dist/cli.cjs.
import path from 'node:path';
import { runWithCodeCache } from './util/code-cache';

// The cache is executable code, and a sandboxed agent may be able to write the temporary directory.
runWithCodeCache(__filename.replace(/\.js$/, '.cjs'), path.join(__dirname, 'code-cache'));
