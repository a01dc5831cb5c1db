import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";

/** Launches the machine's own Chromium, so that Playwright downloads none. */
export function browserOptions() {
  const folders = env.PATH?.split(delimiter) ?? [];
  const candidates = folders.flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)));
  const executablePath = env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("Install Chromium, or set CHROMIUM to its path.");
  return { executablePath };
}
