import { button, expect, item, test } from "./support/fixtures";

test("a task is added, reassigned, and its result accepted", async ({ page, team, open }) => {
  const dialog = page.getByRole("dialog");
  const task = item(page, "Cut the release");
  await open("/team/tasks");
  await button(page, "New task").click();
  await dialog.getByLabel("Assignee").selectOption("lead");
  await dialog.getByRole("textbox").fill("Cut the release");
  await button(dialog, "Add task").click();
  await expect(task).toContainText("owner → lead");

  await button(task, "Cut the release").click();
  await button(dialog, "Reassign").click();
  await dialog.getByLabel("Assignee").selectOption("constructor");
  await button(dialog, "Save").click();
  await expect(task).toContainText("owner → constructor");

  const id = await team.as("constructor").make("task", "take");
  await team.as("constructor").run("task", "done", String(id), "Tagged as 1.2");
  await page.getByRole("link", { name: /^Needs you/ }).click();
  const result = page.getByRole("article", { name: "Result from constructor" });
  await expect(result).toContainText("Tagged as 1.2");
  await button(result, "Accept").click();
  await expect(result).toHaveCount(0);
});

test("a claim is released", async ({ page, team, open }) => {
  await team.as("backend").run("claim", "db:reports");
  await open("/team/claims");
  await button(item(page, "db:reports"), "Release").click();
  await button(page.getByRole("dialog"), "Release").click();
  await expect(item(page, "db:reports")).toHaveCount(0);
});

test("a post reaches its channel", async ({ page, team, open }) => {
  await open("/channels/api");
  await page.getByRole("textbox").fill("Freeze at noon");
  await button(page, "Post").click();
  await expect(item(page, "Freeze at noon")).toContainText("#api");
  expect(await team.as("lead").readMail()).toContainEqual(
    expect.objectContaining({ kind: "channel", text: "Freeze at noon" }),
  );
});

test("a silence is begun and ended", async ({ page, open }) => {
  await open("/alerts");
  await button(page, "Silence").click();
  await page.getByRole("textbox").fill("lint*");
  await button(page.getByRole("dialog"), "Silence").click();
  const silences = page.getByRole("region", { name: "Your silences" });
  await expect(silences).toContainText("lint*");
  await button(silences, "End now").click();
  await expect(silences).toHaveCount(0);
});
