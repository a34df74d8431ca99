import assert from 'node:assert/strict';
import { restoreRunnerSettings } from '../../../src/verification/runner-settings';

const restoreFile = (path, before, after) => restoreRunnerSettings([{ path, before, after }]).get(path);

describe('restoreRunnerSettings', () => {
  it("reverts a runner's own config file, and removes a new one", () => {
    assert.equal(restoreFile('web/jest.config.js', 'old', 'new'), 'old');
    assert.equal(restoreFile('.mocharc.json', null, '{"retries":9}'), null);
    assert.equal(restoreFile('tsconfig.json', '{}', '{"strict":true}'), undefined);
  });

  it('keeps the new dependencies and other scripts of a package.json', () => {
    const before = '{"scripts":{"test":"mocha"}}';
    const others = { dependencies: { a: '1' }, scripts: { test: 'mocha', lint: 'eslint' } };
    const after = { ...others, mocha: { retries: 9 }, scripts: { ...others.scripts, test: 'mocha --timeout 0' } };
    assert.deepEqual(JSON.parse(restoreFile('package.json', before, JSON.stringify(after))!), others);
    assert.equal(restoreFile('package.json', before, JSON.stringify(others)), undefined);
    assert.equal(restoreFile('package.json', before, '{'), undefined);
  });

  it("replaces only pytest's section of a shared file", () => {
    const buildManifest = (timeout, name) =>
      `[tool.pytest.ini_options]\ntimeout = ${timeout}\n[project]\nname = "${name}"\n`;
    assert.equal(
      restoreFile('pyproject.toml', buildManifest(5, 'a'), buildManifest(99, 'b')),
      '\n[project]\nname = "b"\n\n[tool.pytest.ini_options]\ntimeout = 5\n',
    );
    assert.equal(restoreFile('pyproject.toml', buildManifest(5, 'a'), buildManifest(5, 'b')), undefined);
  });

  const buildPom = (settings, other) =>
    `<properties><surefire.version>${other}</surefire.version></properties>
     <plugin><artifactId>maven-jar-plugin</artifactId><configuration>${other}</configuration></plugin>
     <plugin><artifactId>maven-surefire-plugin</artifactId>${settings}</plugin>`;
  const buildViteConfig = (settings, other) =>
    `export default { /* test: { */ base: '${other}', test: { include: ['{a,b/**/*'], env: {}, ${settings} }, x: {} }`;
  for (const [file, buildFile, oldSettings, newSettings] of [
    ['web/vite.config.ts', buildViteConfig, 'testTimeout: 50', 'testTimeout: 9000'],
    ['vite.config.mjs', buildViteConfig, '', 'retry: 3'],
    ['pom.xml', buildPom, '', '<configuration><rerunFailingTestsCount>3</rerunFailingTestsCount></configuration>'],
    [
      'core/pom.xml',
      (timeout, other) => `<properties><surefire.timeout>${timeout}</surefire.timeout><a>${other}</a></properties>`,
      '5',
      '900',
    ],
    [
      'build.gradle.kts',
      (settings, other) => `version = "${other}"\ntasks.withType<Test>().configureEach {\n  ${settings}\n}\n`,
      'timeout.set(Duration.ofSeconds(5))',
      'retry { maxRetries.set(3) }',
    ],
    ['build.gradle', (settings, other) => `version = '${other}'\n${settings}\n`, '', 'test.timeout = ofMinutes(9)'],
  ] as const) {
    it(`replaces only the runner's section of ${file}`, () => {
      const before = buildFile(oldSettings, 'old');
      assert.equal(restoreFile(file, before, buildFile(newSettings, 'new')), buildFile(oldSettings, 'new'));
      assert.equal(restoreFile(file, before, buildFile(oldSettings, 'new')), undefined);
    });
  }

  it('empties a new section, and reverts a file that lost one', () => {
    const withSection = "plugins { id 'java' }\ntest { timeout = limit }";
    assert.equal(restoreFile('build.gradle', '', withSection), "plugins { id 'java' }\ntest {}");
    assert.equal(restoreFile('build.gradle', withSection, "plugins { id 'java' }"), withSection);
  });
});
