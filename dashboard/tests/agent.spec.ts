import { button, expect, item, pane, test, visit } from "./support/fixtures";

test("a live message appears in its own pane alone, and its receipt moves on", async ({ page, team, open }) => {
  const [owner, lead, backend] = [team.as("owner"), team.as("lead"), team.as("backend")];
  await open("/agents/lead");
  await expect(pane(page, "Peer")).toContainText("Nothing yet");

  const id = await owner.make("direct", "lead", "Ship order history", "--ack");
  const order = item(pane(page, "Upstream"), "Ship order history");
  await expect(order).toContainText("Stored");
  await lead.readMail();
  await expect(order).toContainText("Shown");
  await lead.run("ack", String(id));
  await expect(order).toContainText("Acknowledged");

  const messages = [
    { from: lead, command: ["report"], pane: "Upstream" },
    { from: lead, command: ["direct", "backend"], pane: "Downstream" },
    { from: backend, command: ["report"], pane: "Downstream" },
    { from: owner, command: ["pair", "lead"], pane: "Lateral" },
    { from: lead, command: ["consult"], pane: "Lateral" },
    { from: team.as("guest"), command: ["tell", "lead"], pane: "Peer" },
    { from: backend, command: ["alert", "raise", "--severity", "info"], pane: "Alerts" },
  ];
  for (const [index, message] of messages.entries()) {
    const text = `Sample number ${index}.`;
    await message.from.run(...message.command, text);
    await expect(item(pane(page, message.pane), text)).toBeVisible();
    await expect(item(page, text)).toHaveCount(1);
  }
});

test("stepping in takes a choice of role for each message", async ({ page, team, open }) => {
  await open("/agents/frontend");
  const text = page.getByRole("textbox", { name: "Message frontend" });

  for (const { role, kind, inPane } of [
    { role: /As supervisor/, kind: "upstream", inPane: "Upstream" },
    { role: /As collaborator/, kind: "lateral", inPane: "Lateral" },
  ]) {
    await text.fill(`This arrives as ${kind}`);
    await expect(page.getByRole("radio", { checked: true })).toHaveCount(0);
    await expect(button(page, "Choose a role")).toBeDisabled();
    await page.getByRole("radio", { name: role }).check();
    await text.press("Control+Enter");
    await expect(text).toBeEmpty();
    await expect(item(pane(page, inPane), `This arrives as ${kind}`)).toBeVisible();
    const mail = await team.as("frontend").readMail();
    expect(mail.filter(({ text }) => text.startsWith("This arrives"))).toMatchObject([{ kind, from: "owner" }]);
  }

  await test.step("another agent gets neither the draft nor a role that I lack", async () => {
    await text.fill("Only for frontend");
    await visit(page, "/agents/constructor");
    await expect(page.getByRole("textbox", { name: "Message constructor" })).toHaveValue("");
    await expect(page.getByRole("radio")).toHaveAccessibleName(/As supervisor/);
  });
});

test("an agent is paused with a reason, and resumed", async ({ page, team, open }) => {
  const board = () => team.as("owner").run("--json", "board");
  await open("/agents/frontend");
  await button(page, "Pause").click();
  await page.getByRole("dialog").getByRole("textbox").fill("Wait for the design");
  await button(page.getByRole("dialog"), "Pause").click();
  await expect(page.getByRole("main").getByText("Paused", { exact: true })).toBeVisible();
  expect(await board()).toMatch(/"paused_by": ?"owner"/);

  await button(page, "Resume").click();
  await expect(button(page, "Pause")).toBeVisible();
  expect(await board()).not.toMatch(/"paused_by": ?"owner"/);
});

test("a long list loads older pages, and holds still while it is read", async ({ page, team, open }) => {
  const sender = team.as("constructor");
  await sender.tellAll(
    "guest",
    Array.from({ length: 70 }, (_, index) => `Build ${index} is ready`),
  );
  await open("/agents/constructor?pane=peer");
  const list = page.getByRole("group", { name: "Peer messages" });
  const oldest = item(list, "Build 0 is ready");

  await expect(async () => {
    await list.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    await expect(oldest).toBeInViewport({ timeout: 200 });
  }).toPass({ intervals: [50] });
  expect(await list.getByRole("article").count()).toBeLessThan(30);

  await sender.run("tell", "guest", "The last build is ready");
  await expect(button(page, "New messages")).toBeVisible();
  await expect(oldest).toBeInViewport();
  await button(page, "New messages").click();
  await expect(item(list, "The last build is ready")).toBeInViewport();
});
