// Adds mocha-plugin.cjs to Mocha's arguments. Mocha has only one reporter, which stays the project's.
const path = require('node:path');
const { getMainScript } = require('./report.cjs');

exports.observeRunner = function observeRunner() {
  if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(getMainScript()))
    process.argv.splice(2, 0, '--require', path.join(__dirname, 'mocha-plugin.cjs'));
};
