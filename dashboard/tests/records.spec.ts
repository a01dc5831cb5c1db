import { readFile } from "node:fs/promises";

import { button, expect, item, test } from "./support/fixtures";

test("memory is searched, traced and forgotten", async ({ page, team, open }) => {
  const backend = team.as("backend");
  await backend.run("remember", "Prices are stored as whole cents", "--tag", "money");
  await open("/memory");
  await page.getByRole("searchbox").fill("prices in cents");
  const unit = item(page, "whole cents");
  await expect(unit).toContainText("score");

  await button(unit, "Provenance").click();
  await expect(page.getByRole("dialog")).toContainText(/Source\s*backend/);
  await page.keyboard.press("Escape");
  await button(unit, "Forget").click();
  await button(page.getByRole("dialog"), "Forget").click();
  await expect(unit).toHaveCount(0);
  expect(await backend.run("recall", "prices in cents")).not.toContain("whole cents");
});

test("the audit trail is searched, explained, exported and gone back into", async ({ page, team, open }) => {
  const ask = await team.as("lead").make("direct", "backend", "Why is the zeppelin late?", "--ask");
  await team.as("backend").run("reply", String(ask), "The zeppelin met a headwind");
  await open("/audit");
  await page.getByRole("searchbox").fill("zeppelin");
  await expect(page.getByRole("article")).toHaveText([/headwind/, /late/]);

  await button(item(page, "headwind"), "Why?").click();
  await expect(page.getByRole("dialog").getByRole("blockquote")).toContainText(["headwind", "late"]);
  await page.keyboard.press("Escape");

  const download = page.waitForEvent("download");
  await button(page, "Export").click();
  const lines = (await readFile(await (await download).path(), "utf8")).trim().split("\n");
  expect(lines.map((line) => (JSON.parse(line) as { text: string }).text).sort()).toEqual([
    "The zeppelin met a headwind",
    "Why is the zeppelin late?",
  ]);

  await item(page, "late").getByRole("link", { name: "See the team at this moment" }).click();
  await expect(page.getByText(`after entry ${ask}.`)).toBeVisible();
  await page.getByRole("link", { name: "backend", exact: true }).click();
  await expect(item(page, "zeppelin")).toHaveText([/late/]);
  await expect(page.getByRole("textbox")).toHaveCount(0);
  await button(page, "Back to now").click();
  await expect(item(page, "zeppelin")).toHaveText([/headwind/, /late/]);

  await page.getByRole("link", { name: "Audit" }).click();
  await button(page, "Go back in time").click();
  await page.getByLabel("Date and time").fill("2100-01-01T12:00");
  await button(page, "Go").click();
  await expect(page.getByText(/This is the team on/)).toBeVisible();
});
