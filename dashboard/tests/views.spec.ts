import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { button, expect, test, visit } from "./support/fixtures";

/** Each view, and a text that shows that it has loaded. */
const VIEWS = {
  "/": "Open the shop?",
  "/team": "Page the orders",
  "/team/graph": "constructor",
  "/team/heat-map?period=900": "backend",
  "/team/tasks": "Announce it",
  "/team/claims": "db:orders",
  "/agents/backend": "Mind the index",
  "/channels": "Orders take a cursor",
  "/alerts": "Queries are slow",
  "/memory": "Staging is wiped nightly",
  "/audit": "Mind the index",
  "/health": "Delivered",
};

const LONG_WORD = "x".repeat(150);

test.beforeAll(async ({ team }) => {
  const [lead, backend] = [team.as("lead"), team.as("backend")];
  await backend.run("status", "--goal", "Page the orders", "--progress", "2/5 steps done", "--blocker", LONG_WORD);
  const gate = await lead.make("task", "add", `Open the shop? ${LONG_WORD}`, "--gate");
  await lead.run("task", "add", "Announce it", "--after", String(gate));
  await backend.run("claim", "db:orders", "--reason", LONG_WORD);
  await backend.run("post", "api", `Orders take a cursor ${LONG_WORD}`, "--payload", '{"param": "cursor"}');
  await backend.run("alert", "raise", "Queries are slow", "--severity", "warning", "--key", "slow");
  await backend.run("remember", `Staging is wiped nightly ${LONG_WORD}`, "--tag", "staging");
  await backend.run("consult", "Which index?", "--ask");
  await lead.run("direct", "backend", `Mind the index\n- [x] \`${LONG_WORD}\``);
});

async function show(page: Page, path: string, text: string) {
  await visit(page, path);
  await expect(page.getByRole("main").getByText(text).first()).toBeAttached();
  await expect(page.getByText("Loading…")).toHaveCount(0);
}

async function expectAccessible(page: Page, name: string, rules?: string[]) {
  // The page has no frames, for which the other mode opens a second page.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] });
  const { violations } = await (rules ? axe.withRules(rules) : axe).analyze();
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(
      grave.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      name,
    )
    .toEqual([]);
}

async function expectAccessibleInBothThemes(page: Page, name: string) {
  await page.emulateMedia({ colorScheme: "light" });
  await expectAccessible(page, `${name}, light`);
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible(page, `${name}, dark`, ["color-contrast", "link-in-text-block"]);
}

test("no view has a serious accessibility finding, in light or dark", async ({ page, open }) => {
  await open("/");
  for (const [path, text] of Object.entries(VIEWS)) {
    await show(page, path, text);
    await expectAccessibleInBothThemes(page, path);
  }
  await show(page, "/alerts", VIEWS["/alerts"]);
  await button(page, "Why?").first().click();
  await expect(page.getByRole("dialog").getByRole("list").first()).toBeVisible();
  await expectAccessibleInBothThemes(page, "a dialog");
});

test("every view fits a phone", async ({ page, open }) => {
  await page.setViewportSize({ width: 375, height: 700 });
  await open("/");
  for (const [path, text] of Object.entries(VIEWS)) {
    await show(page, path, text);
    const tooWide = await page
      .locator("html, main, .scroller, blockquote")
      .evaluateAll((all) =>
        all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.getAttribute("class") ?? one.tagName),
      );
    expect.soft(tooWide, path).toEqual([]);
  }
  await show(page, "/agents/backend?pane=lateral", "Which index?");
  await expectAccessible(page, "a pane on a phone");
});

test("the theme follows the system until it is switched", async ({ page, open }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await open("/");
  await button(page, "Switch to the light theme").click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
});
