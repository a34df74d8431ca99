import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import manifest from '../../../package.json';
import { applyPlanFormats } from '../../../build/manifest.mjs';
import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { COMMAND_NAMES, listControls, TITLE_COMMANDS } from '../../../src/editor/state/commands';
import { FORMATS } from '../../../src/plans/formats/registry';
import { buildVsix, REPOSITORY } from '../../support/vscode';

const { commands, menus, views, walkthroughs, yamlValidation, viewsContainers } = manifest.contributes;
const ids = commands.map(({ command }) => command);
const readRepositoryFile = (file) => fs.readFileSync(path.join(REPOSITORY, file), 'utf8');

describe('the manifest', () => {
  it('contributes exactly the commands that have handlers, all in one category', () => {
    const names = [...COMMAND_NAMES, ...TITLE_COMMANDS.map((name) => `title.${name}`)];
    assert.deepEqual(ids.toSorted(), names.map((name) => `ralphWorktrees.${name}`).sort());
    assert.deepEqual([...new Set(commands.map(({ category }) => category))], ['Ralph']);
  });

  it('references only contributed commands in menus, welcome views and the walkthrough', () => {
    const knownIds = [...ids, ...views.ralphWorktrees.map(({ id }) => `${id}.focus`)];
    const references = JSON.stringify(manifest.contributes).matchAll(/ommand(?:":"|:)(ralphWorktrees\.[\w.]+)/g);
    const unknown = [...references].map(([, id]) => id).filter((id) => !knownIds.includes(id));
    assert.deepEqual(unknown, []);
  });

  it('offers New Task first in a project that has no plans', () => {
    const { contents } = manifest.contributes.viewsWelcome.find(({ when }) =>
      when.endsWith('&& ralphWorktrees.situation'),
    );
    assert.equal(/\[(.*?)\]\(command:/.exec(contents)[1], 'New Task');
  });

  it("puts no command in a view's title that would act on the focused row", () => {
    const targetlessCommands = ['ralphWorktrees.trySample', 'ralphWorktrees.stopWatchingIssues'];
    const findEntry = (id, entries = commands) => entries.find(({ command }) => command === id);
    for (const { command } of menus['view/title'].filter(({ command }) => !targetlessCommands.includes(command))) {
      assert.match(command, /^ralphWorktrees\.title\./);
      assert.deepEqual(findEntry(command), { ...findEntry(command.replace('title.', '')), command });
      assert.equal(findEntry(command, menus.commandPalette).when, 'false');
    }
  });

  it('gives every inline button an icon and a context menu entry', () => {
    const entries = menus['view/item/context'];
    for (const { command } of entries.filter(({ group }) => group.startsWith('inline'))) {
      assert.ok(commands.find((entry) => entry.command === command).icon, command);
      assert.ok(
        entries.some((entry) => entry.command === command && !entry.group.startsWith('inline')),
        command,
      );
    }
  });

  it('agrees with the CodeLenses and the loop controls on what each offer does', () => {
    const offers = [...JSON.stringify(menus).matchAll(/\\\\b(\w+)\\\\b/g)].map(([, offer]) => offer);
    assert.ok(offers.length > 20);
    for (const offer of new Set(offers)) {
      for (const { command, title } of listControls([offer, 'finished'])) {
        const id = `ralphWorktrees.${command}`;
        assert.equal(commands.find((entry) => entry.command === id).title, title);
        assert.ok(
          menus['view/item/context'].some((entry) => entry.command === id && entry.when.includes(`b${offer}\\`)),
          id,
        );
      }
    }
  });

  const isGenerateOffered = ({ contributes }, file) =>
    ['explorer/context', 'editor/context', 'editor/title/context'].flatMap((menu) => {
      const { when } = contributes.menus[menu].find(({ command }) => command === 'ralphWorktrees.generate');
      const pattern = new RegExp(/^resourcePath =~ \/(.+)\/ /.exec(when)[1]);
      return [`/shop/${file}`, path.win32.join('C:', file)].map((fullPath) => pattern.test(fullPath));
    });
  const isActivatedBy = ({ activationEvents }, file) =>
    activationEvents.some((event) => picomatch(event.replace('workspaceContains:', ''), { dot: true })(file));

  it('activates for plans and offers Generate on them only, with either path separator', () => {
    const gsdNames = ['PLAN', '02-01-PLAN', '02-PLAN-01', '02-01-SUMMARY', '02-PLAN-REVIEW', 'FLOORPLAN'];
    for (const file of [
      ...gsdNames.map((name) => `.planning/phases/02-api/${name}.md`),
      'specs/001-cart/tasks.md',
      'specs/001-cart/spec.md',
      '.kiro/specs/cart/tasks.md',
      'openspec/changes/cart/tasks.md',
      'docs/superpowers/plans/cart.md',
      'docs/tasks.md',
      'docs/PLAN.md',
    ]) {
      const isPlan = FORMATS.some((format) => format.isPlanPath(file));
      assert.deepEqual(new Set(isGenerateOffered(manifest, file)), new Set([isPlan]), file);
      assert.equal(isActivatedBy(manifest, `apps/shop/${file}`), isPlan, file);
    }
  });

  it('gains the activation events and the menu condition of a newly registered format', () => {
    const updated = applyPlanFormats(manifest, [...FORMATS, { markers: ['.todo'], planGlobs: ['todo/*/list.md'] }]);
    assert.ok(isGenerateOffered(updated, 'todo/cart/list.md').every(Boolean));
    assert.ok(isActivatedBy(updated, 'todo/cart/list.md') && isActivatedBy(updated, '.todo'));
    assert.deepEqual(applyPlanFormats(updated, FORMATS), manifest);
  });
});

describe('the .vsix', () => {
  it('contains the bundles, the grammars, the media and every template, and nothing else', () => {
    const vsce = path.join(REPOSITORY, 'node_modules', '@vscode', 'vsce', 'vsce');
    const listing = execFileSync(
      process.execPath,
      [vsce, 'ls', '--no-dependencies', '--readme-path', manifest.vsce.readmePath],
      { cwd: REPOSITORY },
    );
    const expected = [
      ...['extension.js', 'extension.cjs', 'runner.js', 'runner.cjs', 'octokit.cjs', 'webview.js', 'webview.css'].map(
        (name) => `dist/${name}`,
      ),
      ...['THIRD-PARTY-NOTICES.txt', 'page.md', 'sandbox.cjs', 'sandbox-proxy-agent.jar'].map((name) => `dist/${name}`),
      ...globSync('dist/grammars/*', { cwd: REPOSITORY }),
      path.posix.normalize(yamlValidation[0].url),
      ...globSync(['package.json', 'CHANGELOG.md', 'LICENSE*', 'media/**', 'templates/**'], {
        cwd: REPOSITORY,
        dot: true,
      }),
    ];
    assert.deepEqual(String(listing).trim().split(/\r?\n/).sort(), expected.sort());

    const images = [
      manifest.icon,
      viewsContainers.activitybar[0].icon,
      ...walkthroughs[0].steps.map(({ media }) => media.svg),
    ];
    for (const image of images) assert.ok(expected.includes(image), image);
  });

  it('is under 6 MB', () => {
    assert.ok(fs.statSync(buildVsix()).size < 6_000_000);
  });

  it("has a schema with the config's keys", () => {
    const { properties } = JSON.parse(readRepositoryFile(yamlValidation[0].url));
    assert.deepEqual(Object.keys(properties), ['agent', 'loop', 'worktree', 'review', 'merge', 'pr', 'prp', 'notify']);
    assert.equal(properties.loop.properties.budgetUsd.default, 25);
  });
});
