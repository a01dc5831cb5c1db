import { defineConfig } from "@playwright/test";

import { browserOptions } from "./tests/support/chromium.js";

// The timeouts only say how long a broken test takes to fail.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions: browserOptions(),
    viewport: { width: 1440, height: 900 },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
  },
});
