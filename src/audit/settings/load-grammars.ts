import { python } from '../syntax/languages';
import { loadGrammars } from '../syntax/parse';
import { isPipeline } from './ci';
import { getSettingsLanguage } from './entries';
import { SCRIPT_FILE } from './scripts';
import { isTestSelectionFile } from './selection';
import { isStrictnessFile } from './strictness';

const isSetting = (path: string): boolean =>
  isTestSelectionFile(path) || isStrictnessFile(path) || isPipeline(path) || SCRIPT_FILE.test(path);

export function loadSettingsGrammars(paths: string[]): Promise<void> {
  return loadGrammars(
    paths.filter(isSetting).map((path) => (path.endsWith('.py') ? python : getSettingsLanguage(path))),
  );
}
