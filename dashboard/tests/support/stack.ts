import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}, or run the tests with \`make test\`.`);
  return value;
}

export const BINARY = setting("SIDEBAND_BIN");
export const STACK = setting("SIDEBAND_STACK");
const services = JSON.parse(readFileSync(join(STACK, "services.json"), "utf8")) as { gateway_url: string };

/** A child process must not inherit an identity or a proxy. */
export const ENVIRONMENT = { PATH: process.env.PATH, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };

async function sideband(args: string[], variables = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(BINARY, args, { env: { ...ENVIRONMENT, ...variables }, cwd: tmpdir() });
  return stdout.trim();
}

interface Mail {
  id: number;
  kind: string;
  from: string;
  text: string;
  reply_to: number | null;
}

/** A member, acting through the command line. */
export class Member {
  constructor(private readonly token: Promise<string>) {}

  async run(...args: string[]): Promise<string> {
    return sideband(args, { SIDEBAND_URL: services.gateway_url, SIDEBAND_TOKEN: await this.token });
  }

  /** Gives the id of what the command made. */
  async make(...args: string[]): Promise<number> {
    return (JSON.parse(await this.run("--json", ...args)) as { id: number }).id;
  }

  async readMail(): Promise<Mail[]> {
    return JSON.parse(await this.run("--json", "inbox")) as Mail[];
  }

  /** Sends many messages faster than a process for each would. */
  async tellAll(to: string, texts: string[]) {
    const headers = { Authorization: `Bearer ${await this.token}`, "Content-Type": "application/json" };
    for (const text of texts) {
      const body = JSON.stringify({ verb: "tell", to: [to], text });
      const response = await fetch(`${services.gateway_url}/v1/messages`, { method: "POST", headers, body });
      if (!response.ok) throw new Error(await response.text());
    }
  }
}

export class Team {
  readonly name = `web-${randomUUID().slice(0, 8)}`;
  private readonly members = new Map<string, Member>();

  static async apply(yaml: string): Promise<Team> {
    const team = new Team();
    const folder = await mkdtemp(join(tmpdir(), "sideband-"));
    const file = join(folder, "team.yaml");
    await writeFile(file, `team: ${team.name}\n${yaml}`);
    await sideband(["team", "apply", file, "--dir", STACK]).finally(() => rm(folder, { recursive: true }));
    return team;
  }

  as(name: string): Member {
    const member = this.members.get(name) ?? new Member(this.admin("token", name));
    this.members.set(name, member);
    return member;
  }

  async signInLink(human: string, ...options: string[]): Promise<string> {
    return this.admin("dashboard", human, ...options);
  }

  async revoke(name: string) {
    await this.admin("revoke", name);
  }

  private admin(...args: string[]) {
    return sideband([...args, "--team", this.name, "--dir", STACK]);
  }
}
