import { button, expect, item, pane, signIn, test } from "./support/fixtures";

test.use({ expectedErrors: /net::ERR_|WebSocket connection|status of 503/ });

test("a lost connection is shown, and resumes with no gap", async ({ page, team, gateway }) => {
  const lead = team.as("lead");
  await gateway.start();
  await signIn(page, gateway.serving(await team.signInLink("owner")), "/agents/frontend");
  const upstream = pane(page, "Upstream");
  const lost = page.getByText("Connection lost");
  await lead.run("direct", "frontend", "Outage: before");
  await expect(item(upstream, "Outage: before")).toBeVisible();

  await gateway.kill();
  await expect(lost).toBeVisible();
  await expect(item(upstream, "Outage: before")).toBeVisible();
  await lead.run("direct", "frontend", "Outage: during");
  await page.getByRole("radio", { name: /As supervisor/ }).check();
  await page.getByRole("textbox").fill("Outage: typed meanwhile");
  const failed = page.waitForRequest("**/v1/commands");
  await button(page, "Send").click();
  await expect(page.getByText("It may have arrived")).toBeVisible();

  await gateway.start();
  await expect(lost).toBeHidden();
  await expect(item(upstream, "Outage: during")).toBeVisible();
  const retried = page.waitForRequest("**/v1/commands");
  await button(page, "Send").click();
  await expect(item(upstream, "Outage:")).toContainText(["typed meanwhile", "during", "before"]);
  expect((await retried).headers()["idempotency-key"]).toBe((await failed).headers()["idempotency-key"]);
});
