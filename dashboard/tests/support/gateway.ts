import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";

import { expect } from "@playwright/test";

import { BINARY, ENVIRONMENT, STACK } from "./stack";

/** A second gateway, to kill and start again. */
export class Gateway {
  private process?: ChildProcess;

  private constructor(private readonly host: string) {}

  static async onFreePort(): Promise<Gateway> {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    await once(server.close(), "close");
    return new Gateway(`127.0.0.1:${port}`);
  }

  /** The same link, to this gateway. */
  serving(link: string): string {
    return Object.assign(new URL(link), { host: this.host }).href;
  }

  async start() {
    const args = ["serve", "gateway", "--listen", this.host, "--dir", STACK];
    this.process = spawn(BINARY, args, { env: ENVIRONMENT, stdio: "ignore" });
    const isReady = () =>
      fetch(`http://${this.host}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      );
    await expect.poll(isReady, { intervals: [100] }).toBe(true);
  }

  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }
}
