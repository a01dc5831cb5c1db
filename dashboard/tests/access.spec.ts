import { button, expect, item, pane, signIn, test, visit } from "./support/fixtures";

test.describe("a sign-in link", () => {
  test.use({ expectedErrors: /status of 40[13]|WebSocket connection/ });

  test("works once, and its session ends on signing out", async ({ page, context, team }) => {
    const link = await team.signInLink("owner");
    const signedOut = page.getByRole("heading", { name: "Sign in to Sideband" });
    await signIn(page, link);
    expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
    expect(await page.evaluate(() => document.cookie)).toBe("");

    await test.step("a spent link leaves an open session alone, and leaves the address", async () => {
      await page.goto(link);
      await expect(page).not.toHaveURL(/sign-in/);
      await expect(page.getByRole("heading", { name: "Needs you" })).toBeVisible();
    });

    const cookies = await context.cookies();
    const storage = await page.evaluate(() => Object.entries<string>(localStorage));
    await button(page, "Sign out").click();
    await expect(signedOut).toBeVisible();

    await test.step("the old secrets no longer work", async () => {
      await context.addCookies(cookies);
      await page.evaluate((items) => items.forEach(([key, value]) => localStorage.setItem(key, value)), storage);
      await page.reload();
      await expect(signedOut).toBeVisible();
    });

    await page.goto(link);
    await expect(page.getByRole("alert")).toBeVisible();
    await expect(signedOut).toBeVisible();
  });

  test("gives a session that ends at once when its member is revoked", async ({ page, team }) => {
    await signIn(page, await team.signInLink("leaver"));
    await team.revoke("leaver");
    await expect(page.getByRole("heading", { name: "Sign in to Sideband" })).toBeVisible();
  });
});

test("a viewer sees and may do only what its role allows", async ({ page, team }) => {
  await team.as("backend").run("status", "--goal", "Rotate the signing keys");
  await team.as("lead").run("direct", "backend", "Keep this between us");
  await team.as("backend").run("tell", "guest", "Welcome aboard");
  await signIn(page, await team.signInLink("guest"), "/agents/backend");

  await expect(item(pane(page, "Peer"), "Welcome aboard")).toBeVisible();
  await expect(pane(page, "Upstream")).toContainText("Nothing that you may see");
  await expect(pane(page, "Status")).toContainText("You see only its presence");
  await expect(page.getByRole("radio")).toHaveAccessibleName(/As peer/);
  await expect(button(page, "Pause")).toHaveCount(0);

  await visit(page, "/audit");
  await expect(item(page, "Welcome aboard")).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText(/between us|signing keys/);
  await visit(page, "/channels");
  await expect(page.getByText("No channels that you may read")).toBeVisible();
});

test("a read-only link shows everything and offers nothing", async ({ page, team }) => {
  await team.as("lead").run("task", "add", "Drop the old table?", "--gate");
  await team.as("lead").run("report", "The migration is written");
  await signIn(page, await team.signInLink("owner", "--read-only"), "/team/tasks");

  await expect(page.getByText("Read-only")).toBeVisible();
  await expect(item(page, "Drop the old table?")).toBeVisible();
  await expect(page.getByRole("button", { name: /^(Approve|Deny|New task)$/ })).toHaveCount(0);
  await visit(page, "/agents/lead");
  await expect(item(pane(page, "Upstream"), "The migration is written")).toBeVisible();
  await expect(page.getByRole("textbox")).toHaveCount(0);
  await expect(page.getByRole("button", { name: /^(Pause|Reply)$/ })).toHaveCount(0);
});
