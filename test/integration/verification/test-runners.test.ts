import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { runShell } from '../../../src/process/shell';
import { useEnvironment } from '../../support/environment';
import { createTempDir, writeFiles } from '../../support/temp';
import { runWithReport } from '../../support/test-reports';
import { requireTool } from '../../support/tools';

/** Puts the directory of `program` first on PATH, in an environment with a temporary HOME. */
function useProgram(program, variables = {}) {
  const PATH = [path.dirname(program), path.dirname(process.execPath), '/usr/bin', '/bin'].join(path.delimiter);
  useEnvironment({ PATH, HOME: createTempDir(), npm_config_update_notifier: 'false', ...variables });
}

const maskNumbers = (text) =>
  text
    .replace(/0x\w+|[\d.]+ ?m?s\b(, estimated .*)?|\d+/g, 'N')
    .split('\n')
    .sort();

/** Also asserts that reporting changes neither the exit code nor the output, apart from its numbers and order. */
async function runTransparently(command, cwd) {
  const reported = await runWithReport(command, cwd);
  const plain = await runShell(command, { cwd, env: { CI: 'true', NO_COLOR: '1' } });
  assert.equal(reported.exitCode, plain.exitCode);
  const removeFrames = (output) => output.replace(/^ +at .*\n/gm, '');
  assert.deepEqual(maskNumbers(removeFrames(reported.output)), maskNumbers(removeFrames(plain.output)));
  return reported.statuses;
}

const JS_SUITE = `describe('cart', () => {
  it('adds', () => {});
  it('adds', () => { throw new Error('no'); });
  it.skip('later', () => {});
});`;
const JS_STATUSES = {
  'test/a.test.js > cart > adds': 'passed',
  'test/a.test.js > cart > adds (2)': 'failed',
  'test/a.test.js > cart > later': 'skipped',
};
const createJsProject = (script, files = {}) =>
  createTempDir({
    'package.json': JSON.stringify({ scripts: { test: script } }),
    'test/a.test.js': JS_SUITE,
    ...files,
  });

const JAVA_TEST = `import org.junit.*;
public class CartTest {
  @Test public void adds() {}
  @Test public void removes() { Assert.fail("no"); }
  @Ignore @Test public void later() {}
}`;
const getJavaStatuses = (directory) => ({
  [`${directory} > CartTest > adds`]: 'passed',
  [`${directory} > CartTest > removes`]: 'failed',
  [`${directory} > CartTest > later`]: 'skipped',
});
const JUNIT_JARS = ['/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar'];

describe('per-test results of real runners', () => {
  it('Jest, behind a package script that replaces NODE_OPTIONS', async function () {
    useProgram(requireTool(this, 'jest'));
    const cwd = createJsProject('NODE_OPTIONS=--no-warnings jest -i', { 'test/b.test.js': "require('./absent');" });
    assert.deepEqual(await runTransparently('npm test', cwd), { ...JS_STATUSES, 'test/b.test.js': 'failed' });
    assert.equal((await runWithReport('jest -i --bail', cwd)).results, undefined);
  });

  it("Vitest, with the reporter of the project's config", async function () {
    useProgram(requireTool(this, 'vitest'));
    const cwd = createJsProject('vitest run', {
      'vitest.config.mjs': "export default { test: { globals: true, reporters: ['dot'] } };",
      'test/b.test.js': "import './absent';",
    });
    const { exitCode, output, statuses } = await runWithReport('npm test', cwd);
    assert.deepEqual([exitCode, statuses], [1, { ...JS_STATUSES, 'test/b.test.js': 'failed' }]);
    assert.match(output, /^[·x-]{3}$/m);
  });

  it('Mocha, in one process and in parallel', async () => {
    useProgram(path.resolve('node_modules/.bin/mocha'));
    const cwd = createJsProject('mocha');
    assert.deepEqual(await runTransparently('npm test', cwd), JS_STATUSES);
    assert.deepEqual((await runWithReport('mocha --parallel --jobs 2 --no-warnings', cwd)).statuses, JS_STATUSES);
    assert.equal((await runWithReport('mocha --bail', cwd)).results, undefined);
    writeFiles(cwd, { 'test/b.test.js': "require('./absent');" });
    assert.equal((await runWithReport('mocha', cwd)).results, undefined);
  });

  it('pytest, twice in one command that sets PYTHONPATH', async function () {
    useProgram(requireTool(this, 'pytest'));
    const cwd = createTempDir({
      'src/cart.py': 'LIMIT = 1\n',
      'test_a.py': [
        'import pytest, cart',
        'class TestCart:',
        '    @pytest.mark.parametrize("count", [1, 2])',
        '    def test_limit(self, count): assert count <= cart.LIMIT',
        '@pytest.mark.skip',
        'def test_later(): pass',
      ].join('\n'),
      'api/test_b.py': 'def test_lists(): pass\n',
    });
    assert.deepEqual(await runTransparently('PYTHONPATH=src pytest test_a.py; cd api && python -m pytest', cwd), {
      'test_a.py > TestCart::test_limit[1]': 'passed',
      'test_a.py > TestCart::test_limit[2]': 'failed',
      'test_a.py > test_later': 'skipped',
      'api/test_b.py > test_lists': 'passed',
    });
    const { exitCode, statuses } = await runWithReport('pytest', cwd);
    assert.deepEqual([exitCode, statuses], [2, { 'test_a.py': 'failed', 'api/test_b.py > test_lists': 'passed' }]);
    assert.equal((await runWithReport('export PYTHONPATH=src; pytest -x test_a.py', cwd)).results, undefined);
  });

  it('go test, with a package that does not build', async function () {
    useProgram(requireTool(this, 'go'), { GOTOOLCHAIN: 'local', GOPROXY: 'off', CGO_ENABLED: '0' });
    const cwd = createTempDir({
      'go.mod': 'module shop\n\ngo 1.22\n',
      'cart/cart_test.go': `package cart
        import "testing"
        func TestAdd(t *testing.T) { t.Log("hidden") }
        func TestLater(t *testing.T) { t.Skip() }
        func TestRemove(t *testing.T) { t.Run("last", func(t *testing.T) { t.Error("no") }) }`,
      'broken/broken_test.go': 'package broken\nvar count int = "text"\n',
      'empty/empty.go': 'package empty\n',
    });
    assert.deepEqual(await runTransparently('go test -vet=off ./...', cwd), {
      'shop/broken': 'failed',
      'shop/cart > TestAdd': 'passed',
      'shop/cart > TestLater': 'skipped',
      'shop/cart > TestRemove': 'failed',
      'shop/cart > TestRemove/last': 'failed',
    });
    assert.deepEqual(await runTransparently('go test -vet=off -v -run Add ./cart', cwd), {
      'shop/cart > TestAdd': 'passed',
    });
  });

  it('cargo test, with targets after the one that fails', async function () {
    const cargo = requireTool(this, 'cargo');
    const linker = fs.readdirSync(path.dirname(cargo)).find((name) => name.endsWith('-gnu-gcc'));
    useProgram(cargo, { RUSTFLAGS: `-Clinker=${linker}`, RUSTDOCFLAGS: `-Clinker=${linker}` });
    const cwd = createTempDir({
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': [
        '/// ```\n/// shop::add();\n/// ```\npub fn add() {}',
        '#[test] fn adds() { println!("test quoted ... ok"); panic!() }',
        '#[test] #[ignore = "slow"] fn later() {}',
      ].join('\n'),
      'tests/api.rs': '#[test] #[should_panic] fn adds() { panic!() }',
    });
    const { exitCode, statuses } = await runWithReport('cargo test --offline', cwd);
    assert.equal(exitCode, 101);
    assert.deepEqual(statuses, {
      'shop src/lib.rs > adds': 'failed',
      'shop src/lib.rs > later': 'skipped',
      'api tests/api.rs > adds': 'passed',
      'Doc-tests shop > src/lib.rs - add': 'passed',
    });
    assert.equal((await runWithReport('cargo test --offline --lib -q', cwd)).results, undefined);
  });

  it('Maven, ignoring the report of an earlier run', async function () {
    useProgram(requireTool(this, 'mvn'));
    const cwd = createTempDir({
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion>
        <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
      </project>`,
      'CartTest.java': JAVA_TEST,
      'target/surefire-reports/TEST-Old.xml': '<testsuite name="Old"><testcase name="stale"/></testsuite>',
    });
    const command =
      `javac -cp ${JUNIT_JARS[0]} -d target/test-classes CartTest.java && ` +
      'mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo org.apache.maven.plugins:maven-surefire-plugin:2.17:test';
    const { output, statuses } = await runWithReport(command, cwd);
    assert.deepEqual(statuses, getJavaStatuses('target/surefire-reports'), output);
  });

  it('Gradle, with a module after the one that fails', async function () {
    const gradle = requireTool(this, 'gradle');
    useProgram(gradle, { GRADLE_USER_HOME: createTempDir(), JAVA_HOME: path.resolve(gradle, '../../lib/jvm') });
    const build = `plugins { id 'java' }\ndependencies { testImplementation files(${JUNIT_JARS.map((jar) => `'${jar}'`)}) }`;
    const cwd = createTempDir({
      'settings.gradle': "include 'api', 'web'",
      'api/build.gradle': build,
      'api/src/test/java/CartTest.java': JAVA_TEST,
      'api/build/test-results/old/TEST-Old.xml': '<testsuite name="Old"><testcase name="stale"/></testsuite>',
      'web/build.gradle': build,
      'web/src/test/java/CartTest.java': JAVA_TEST,
    });
    const { output, statuses } = await runWithReport('gradle --offline --no-daemon test', cwd);
    const expected = ['api', 'web'].map((module) => getJavaStatuses(`${module}/build/test-results/test`));
    assert.deepEqual(statuses, Object.assign({}, ...expected), output);
  });

  it("RSpec, with the formatter of the project's options", async function () {
    useProgram(requireTool(this, 'rspec'));
    const cwd = createTempDir({
      '.rspec': '--format documentation --require helper',
      'spec/helper.rb': 'LIMIT = 1',
      'spec/cart_spec.rb': `RSpec.describe('cart') do
        it('adds "é"') { expect(LIMIT).to eq(1) }
        it('removes') { raise 'no' }
        xit('later') {}
      end`,
    });
    assert.deepEqual(await runTransparently('rspec', cwd), {
      'spec/cart_spec.rb > cart adds "é"': 'passed',
      'spec/cart_spec.rb > cart removes': 'failed',
      'spec/cart_spec.rb > cart later': 'skipped',
    });
    assert.equal((await runWithReport('rspec --fail-fast', cwd)).results, undefined);
  });

  it('PHPUnit, started by the script that Composer installs', async function () {
    const phpunit = requireTool(this, 'phpunit');
    useProgram(phpunit);
    const cwd = createTempDir({
      'vendor/bin/phpunit': fs.readFileSync(phpunit, 'utf8').replace(/^#!.*/, '#!/usr/bin/env php'),
      'CartTest.php': `<?php class CartTest extends PHPUnit\\Framework\\TestCase {
        function testAdds() { $this->assertTrue(true); }
        function testRemoves() { $this->fail('no'); }
        function testLater() { $this->markTestSkipped(); }
      }`,
    });
    fs.chmodSync(path.join(cwd, 'vendor/bin/phpunit'), 0o755);
    assert.deepEqual(await runTransparently('vendor/bin/phpunit CartTest.php', cwd), {
      'CartTest.php > CartTest > testAdds': 'passed',
      'CartTest.php > CartTest > testRemoves': 'failed',
      'CartTest.php > CartTest > testLater': 'skipped',
    });
    assert.equal((await runWithReport('vendor/bin/phpunit --stop-on-failure CartTest.php', cwd)).results, undefined);
  });
});
