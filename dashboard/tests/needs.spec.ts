import { button, expect, item, test } from "./support/fixtures";

test("an approval is given, and another denied", async ({ page, team, open }) => {
  const lead = team.as("lead");
  await open("/");
  const deploy = await lead.make(
    "task",
    "add",
    `${"Every check is green. ".repeat(20)}Deploy to production?`,
    "--gate",
  );
  const wipe = await lead.make("task", "add", "Wipe staging?", "--gate");

  await button(item(page, "Deploy to production?"), "Approve").click();
  await expect(button(item(page, "Deploy to production?"), "Approve")).toHaveCount(0);
  await lead.run("task", "check", String(deploy));

  await button(item(page, "Wipe staging?"), "Deny").click();
  await page.getByRole("textbox", { name: "Reason" }).fill("It is in use");
  await button(page.getByRole("dialog"), "Deny").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(lead.run("task", "check", String(wipe))).rejects.toThrow();
  expect((await lead.readMail()).map(({ text }) => text).join()).toContain("It is in use");
});

test("a question is read whole, and answered in place", async ({ page, team, open }) => {
  await open("/");
  const id = await team
    .as("backend")
    .make("consult", `${"Both would work. ".repeat(30)}\nCursors or offsets?`, "--ask");
  const question = item(page, "Cursors or offsets?");
  await question.getByRole("textbox").fill("Cursors");
  await button(question, "Reply").click();
  await expect(question).toHaveCount(0);
  expect(await team.as("backend").readMail()).toContainEqual(
    expect.objectContaining({ reply_to: id, kind: "lateral", text: "Cursors" }),
  );
});

test("a critical alert is acknowledged, and then resolved", async ({ page, team, open }) => {
  await open("/");
  await team.as("lead").run("alert", "raise", "The disk is full", "--severity", "critical", "--key", "disk");
  const alert = item(page, "The disk is full");
  await button(alert, "Acknowledge").click();
  await expect(alert).toHaveCount(0);

  await page.getByRole("link", { name: /^Alerts/ }).click();
  await expect(alert).toContainText("acknowledged by owner");
  await button(alert, "Resolve").click();
  await expect(page.getByRole("region", { name: "Recently resolved" })).toContainText("The disk is full");
});

test("a deadlock is named, and marked in the graph until it is broken", async ({ page, team, open }) => {
  const [left, right] = [team.as("left"), team.as("right")];
  await open("/");
  const ask = await left.make("tell", "right", "Which schema?", "--ask");
  await right.run("tell", "left", "Which endpoint?", "--ask");
  for (const agent of [left, right]) {
    await agent.readMail();
    await agent.run("status", "--blocker", "No answer yet");
  }

  const deadlock = page.getByRole("article", { name: /^Deadlock/ });
  await expect(deadlock).toContainText(`left waits for right to answer #${ask}`);
  await expect(deadlock).toContainText("right waits for left");
  await deadlock.getByRole("link", { name: "Show in graph" }).click();
  const cycle = page.getByLabel(/^Deadlock: /);
  await expect(cycle).toHaveCount(2);
  await expect(page.getByRole("link", { name: /deadlocked/ })).toHaveText(["left deadlocked", "right deadlocked"]);

  await right.run("reply", String(ask), "The second");
  await expect(cycle).toHaveCount(0);
});
