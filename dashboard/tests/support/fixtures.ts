import { test as base, expect, type Page } from "@playwright/test";

import { Gateway } from "./gateway";
import { Team } from "./stack";

// Each team costs the stack some idle work, so the tests share one and keep to their own messages.
const TEAM = `
humans:
  - {name: owner, channels: [api]}
  - {name: guest}
  - {name: leaver}
agents:
  - {name: lead, role: Plans the work, supervisor: owner, owners: [owner], channels: [api]}
  - {name: backend, role: Builds the API, supervisor: lead, owners: [owner], channels: [api], visible_to: [frontend]}
  - {name: frontend, role: Builds the pages, supervisor: lead, owners: [owner]}
  - {name: constructor, role: Builds the releases, supervisor: lead}
  - {name: left, supervisor: owner, owners: [owner]}
  - {name: right, supervisor: owner, owners: [owner]}
channels: [api]
on_deadlock: alert
`;

interface Fixtures {
  /** Console errors that the test provokes. Any other fails it, as does a breach of the content security policy. */
  expectedErrors: RegExp | undefined;
  /** Signs in as the owner, and opens a view. */
  open: (path: string) => Promise<void>;
  gateway: Gateway;
}

export const test = base.extend<Fixtures, { team: Team }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  team: [async ({}, use) => use(await Team.apply(TEAM)), { scope: "worker", timeout: 300_000 }],

  expectedErrors: [undefined, { option: true }],

  page: async ({ page, expectedErrors }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) => console.error(`Breach of ${event.violatedDirective}`));
    });
    await use(page);
    expect(errors.filter((error) => !expectedErrors?.test(error))).toEqual([]);
  },

  open: async ({ page, team }, use) => use(async (path) => signIn(page, await team.signInLink("owner"), path)),

  // eslint-disable-next-line no-empty-pattern -- As above.
  gateway: async ({}, use) => {
    const gateway = await Gateway.onFreePort();
    await use(gateway);
    await gateway.kill();
  },
});

export async function signIn(page: Page, link: string, path = "/") {
  await page.goto(link);
  await expect(page.getByRole("heading", { name: "Needs you" })).toBeVisible();
  await visit(page, path);
}

export const visit = (page: Page, path: string) => page.goto(new URL(`#${path}`, page.url()).href);

export const pane = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

export const item = (within: Pick<Page, "getByRole">, text: string) =>
  within.getByRole("article").filter({ hasText: text });

export const button = (within: Pick<Page, "getByRole">, name: string) =>
  within.getByRole("button", { name, exact: true });

export { expect };
