// Usage: npm run bench -- LINK AGENT
import { chromium } from "@playwright/test";

import { browserOptions } from "../tests/support/chromium.js";

const LOADS = 5;
const SCROLL_MS = 5000;
const PX_PER_FRAME = 40;
const SLOW_FRAME_MS = 33;
const VIEWPORT = { width: 1440, height: 900 };

const [link, agent] = process.argv.slice(2);
if (!link || !agent) throw new Error("Usage: npm run bench -- LINK AGENT");

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
const rounded = (value) => Number(value.toFixed(1));

/** In the page: notes the time of the first frame that has the content, with nothing still loading. */
function timeContent(selector) {
  window.contentAt = new Promise((resolve) => {
    const look = () => {
      const isThere = document.querySelector(selector) && !document.querySelector(".loading");
      if (isThere) setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    };
    look();
  });
}

/** In the page: scrolls a step in each frame, turning at the ends, and gives the frames' lengths. */
async function scrollFrames(list, { duration, step }) {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const times = [await nextFrame()];
  while (times.at(-1) - times[0] < duration) {
    const from = list.scrollTop;
    list.scrollTop += step;
    if (list.scrollTop === from) step = -step;
    times.push(await nextFrame());
  }
  return times.slice(1).map((time, index) => time - times[index]);
}

const browser = await chromium.launch(browserOptions());

async function signIn() {
  const page = await browser.newPage();
  await page.goto(link);
  await page.getByRole("heading", { name: "Needs you" }).waitFor();
  const storageState = await page.context().storageState();
  await page.close();
  return storageState;
}

/** Opens a view with an empty cache, and measures once its content is there. */
async function inColdView(storageState, path, selector, measure) {
  const page = await browser.newPage({ storageState, viewport: VIEWPORT });
  await page.addInitScript(timeContent, selector);
  await page.goto(new URL(`#${path}`, link).href);
  const contentAt = await page.evaluate(() => window.contentAt);
  const result = await measure(page, contentAt);
  await page.close();
  return result;
}

try {
  const session = await signIn();

  const loadMs = async (path, selector) => {
    const times = [];
    while (times.length < LOADS) times.push(await inColdView(session, path, selector, (_, contentAt) => contentAt));
    return Math.round(quantile(times, 0.5));
  };

  const scrolling = (name, path) =>
    inColdView(session, path, ".virtual-row", async (page) => {
      const frames = await page
        .locator(".virtual-list")
        .evaluate(scrollFrames, { duration: SCROLL_MS, step: PX_PER_FRAME });
      return {
        [`${name}_frame_median_ms`]: rounded(quantile(frames, 0.5)),
        [`${name}_frame_p95_ms`]: rounded(quantile(frames, 0.95)),
        [`${name}_frames_over_33_ms_percent`]: rounded(
          (100 * frames.filter((length) => length > SLOW_FRAME_MS).length) / frames.length,
        ),
      };
    });

  const figures = {
    first_view_ms: await loadMs("/", ".column .card"),
    team_cards_ms: await loadMs("/team", ".agent-card"),
    graph_ms: await loadMs("/team/graph", ".react-flow__edge"),
    agent_panes_ms: await loadMs(`/agents/${agent}`, ".pane"),
    ...(await scrolling("audit", "/audit")),
    ...(await scrolling("team", "/team")),
  };
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
}
