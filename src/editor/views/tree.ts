import * as vscode from 'vscode';
import { createRowLookup, type Row } from '../state/row';
import { getCommandId } from '../ui/execute';
import { toLineRange } from '../ui/ranges';
import type { Projects } from '../workspace/projects';

/** `keyPath` is the row keys from the root down to this node. */
type Node = Row & { id: string; keyPath: string[] };

function computeFingerprint(rows: Row[]): string {
  return JSON.stringify(rows, (key, value: unknown) => (key === 'children' ? Boolean(value) : value));
}

/**
 * Shows rows in a view. A click during a rebuild can lose its row argument, so the tree is rebuilt only when a rendered
 * row changes.
 */
export class Tree implements vscode.TreeDataProvider<Node> {
  private readonly rendered = new Map<string, { keyPath: string[]; fingerprint: string }>();
  private getRows: (keyPath: string[]) => Row[];

  constructor(
    private readonly projects: Projects,
    private readonly buildRootRows: () => Row[],
  ) {
    this.getRows = createRowLookup(buildRootRows);
  }

  readonly onDidChangeTreeData: vscode.Event<void> = (listener) =>
    this.projects.onDidChange(() => {
      this.getRows = createRowLookup(this.buildRootRows);
      const entries = [...this.rendered.values()];
      if (entries.every(({ keyPath, fingerprint }) => computeFingerprint(this.getRows(keyPath)) === fingerprint))
        return;
      this.rendered.clear();
      listener();
    });

  async getChildren(parent?: Node): Promise<Node[]> {
    await this.projects.ready;
    const keyPath = parent?.keyPath ?? [];
    const rows = this.getRows(keyPath);
    this.rendered.set(parent?.id ?? '', { keyPath, fingerprint: computeFingerprint(rows) });
    return rows.map((row) => ({ ...row, id: `${parent?.id ?? row.root}/${row.key}`, keyPath: [...keyPath, row.key] }));
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    const { id, label, description, tooltip, icon, offers } = node;
    return {
      id,
      label,
      description,
      tooltip,
      collapsibleState: node.children ? (node.expanded ? Expanded : Collapsed) : None,
      iconPath: icon && new vscode.ThemeIcon(icon.id, icon.colour ? new vscode.ThemeColor(icon.colour) : undefined),
      contextValue: offers?.join(' '),
      accessibilityInformation: { label: description ? `${label}, ${description}` : label },
      command: this.buildClickCommand(node),
    };
  }

  private buildClickCommand({ click, root, runId, iteration, paths }: Node): vscode.Command | undefined {
    if (!click) return undefined;
    if (typeof click === 'string') {
      return { command: getCommandId(click), title: 'Show', arguments: [{ root, runId, iteration, paths }] };
    }
    if ('url' in click) return { command: 'vscode.open', title: 'Open', arguments: [vscode.Uri.parse(click.url)] };
    const selection = toLineRange(click.line);
    const file = this.projects.findByRoot(root)?.toUri(click.file);
    return { command: 'vscode.open', title: 'Open', arguments: [file, { selection }] };
  }
}
