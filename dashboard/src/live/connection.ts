import { api } from "@/api/client";
import { parse } from "@/api/printable";

import { applyFrame, type Frame, type Team } from "./team";

/** The gateway sends a frame at least every five seconds. */
const LONGEST_SILENCE_MS = 12_000;
const FIRST_RETRY_MS = 400;
const LONGEST_RETRY_MS = 5000;

interface Listener {
  onTeam: (team: Team) => void;
  onLost: () => void;
}

/** Follows the team until the returned function is called. Each connection starts with all of it, so there is no gap. */
export function followTeam(pageKey: string, { onTeam, onLost }: Listener): () => void {
  const stopped = new AbortController();
  let socket: WebSocket | undefined;
  let timer: number | undefined;
  let failures = 0;

  function schedule(step: () => void, delay: number) {
    clearTimeout(timer);
    timer = window.setTimeout(step, delay);
  }

  function hangUp() {
    clearTimeout(timer);
    if (!socket) return;
    socket.onmessage = socket.onclose = null;
    socket.close();
    socket = undefined;
  }

  function connect() {
    let team: Team | undefined;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/overview/live`, ["sideband", pageKey]);
    schedule(lose, LONGEST_SILENCE_MS);
    socket.onclose = lose;
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      failures = 0;
      schedule(lose, LONGEST_SILENCE_MS);
      team = applyFrame(team, parse(data) as Frame);
      onTeam(team);
    };
  }

  function lose() {
    hangUp();
    onLost();
    // A socket cannot tell why it was refused. A 401 to this request signs the page out.
    api.GET("/v1/me").catch(() => undefined);
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS);
    schedule(connect, backoff * (0.75 + Math.random() / 2));
  }

  function retryNow() {
    if (!socket && !document.hidden) connect();
  }

  addEventListener("online", retryNow, { signal: stopped.signal });
  document.addEventListener("visibilitychange", retryNow, { signal: stopped.signal });
  connect();

  return () => {
    stopped.abort();
    hangUp();
  };
}
