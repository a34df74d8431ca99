import fs from 'node:fs';
import { appendOptions, type RunnerAdapter } from './adapter';
import { listModuleReports, readModuleReport, usesBuildTool } from './module-reports';

const REPORT_GLOB = 'build/test-results/**/TEST-*.xml';
const GRADLE = /\bgradlew?\b/;

export const prepareGradle: RunnerAdapter = (invocation) => {
  if (!usesBuildTool(invocation, GRADLE)) return {};
  const { command, cwd, env } = invocation;
  const staleFiles = listModuleReports(cwd, REPORT_GLOB);
  // A test task whose outputs are intact is up to date, and would report nothing.
  if (GRADLE.test(command)) for (const file of staleFiles.keys()) fs.rmSync(file, { force: true });
  return {
    // Otherwise a test that already fails hides every later module.
    env: { GRADLE_OPTS: appendOptions(env.GRADLE_OPTS, '-Dorg.gradle.continue=true') },
    *readReports() {
      const files = [...listModuleReports(cwd, REPORT_GLOB)];
      const newFiles = files.filter(([file, version]) => staleFiles.get(file) !== version);
      if (newFiles.length > 0 && newFiles.length < files.length)
        throw new Error(`Gradle wrote only ${newFiles.length} of its ${files.length} reports`);
      for (const [file] of newFiles) yield* readModuleReport(file);
    },
  };
};
