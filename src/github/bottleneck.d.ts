// The build without Redis, which Octokit's plugins also use, ships no types.
declare module 'bottleneck/light.js' {
  export { default } from 'bottleneck';
}
