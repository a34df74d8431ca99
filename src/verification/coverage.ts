// Finds changed source that no check exercises.
import { listUncoveredSources, type UncoveredSource } from '../config/components/selection';
import type { Component } from '../config/components/types';
import type { Check } from '../runs/model/events';
import { isProgram } from '../shell/hidden-failures';
import { listNodesDeep } from '../shell/programs';
import { formatList } from '../util/format';

/** A search of the text does not cover it, and neither does a program that runs in another directory. */
function isCoveredByCommand({ component, files }: UncoveredSource, command: string): boolean {
  const locations = component ? [component.directory] : files.map((file) => file.replace(/\/.*/, ''));
  const isInScope = locations.some((location) => location === '.' || command.includes(location));
  return isInScope && listNodesDeep(command)?.some(isProgram) === true;
}

/**
 * Describes each component with source among `changedFiles` that neither a detected command nor a verify command among
 * `results` covers.
 */
export function describeUncoveredComponents(
  components: Component[],
  changedFiles: string[],
  results: Check[],
): string[] {
  const verifyCommands = results.flatMap(({ role, command }) => (role === 'verify' ? command : []));
  return (components.length ? listUncoveredSources(components, changedFiles) : [])
    .filter((source) => !verifyCommands.some((command) => isCoveredByCommand(source, command)))
    .map(({ component, files }) => {
      const location = component?.directory === '.' ? 'the project root' : component?.directory;
      const subject = component ? `the ${component.ecosystem} component in ${location}` : 'source without a manifest';
      return `No build or test covers ${subject} (${formatList(files, 3)})`;
    });
}
