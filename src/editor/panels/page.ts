import { randomBytes } from 'node:crypto';

/** The HTML of every panel. It contains no project text: all of that is sent by message. */
export function buildPageHtml(cspSource: string, getAssetUrl: (file: string) => string): string {
  const nonce = randomBytes(18).toString('base64');
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${cspSource}`,
    'font-src data:',
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Ralph Worktrees</title>
    <link rel="stylesheet" href="${getAssetUrl('dist/webview.css')}">
  </head>
  <body>
    <div id="panel"></div>
    <script nonce="${nonce}" src="${getAssetUrl('dist/webview.js')}"></script>
  </body>
</html>`;
}
