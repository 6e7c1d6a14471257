/** The folder that an environment variable names, or undefined after a line that says what is skipped. */
export function outsideFolder(variable, content) {
  const folder = process.env[variable];
  if (!folder) process.stderr.write(`SKIPPED: set ${variable} to ${content} to run its cases.\n`);
  return folder || undefined;
}
