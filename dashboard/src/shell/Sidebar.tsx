import { useMutation } from "@tanstack/react-query";
import { Activity, Bell, Brain, Hash, Inbox, LogOut, ScrollText, Users } from "lucide-react";

import { signOut } from "@/api/session";
import { useTeam } from "@/live/useTeam";
import { toastError } from "@/ui/toast";

import { href, useMoment, usePath } from "./route";
import { ThemeToggle } from "./ThemeToggle";

export function Sidebar({ isLost }: { isLost: boolean }) {
  const team = useTeam((team) => team.team);
  const me = useTeam((team) => team.me);
  const isReadOnly = useTeam((team) => team.read_only);
  const isPast = useMoment() !== undefined;
  const leave = useMutation({ mutationFn: signOut, onError: toastError });
  const [tone, connection] = isLost ? ["red", "Offline"] : isPast ? ["amber", "Past"] : ["green", "Live"];

  return (
    <header className="sidebar">
      <div className="brand">
        <img src="/icon.svg" alt="Sideband" width={22} height={22} />
        <strong className="truncate">{team}</strong>
        <span className="connection" data-tone={tone}>
          <span className="dot" /> {connection}
        </span>
      </div>
      <Sections />
      <div className="account">
        <span className="grow truncate">
          {me} {isReadOnly && <span className="badge">Read-only</span>}
        </span>
        <ThemeToggle />
        <button className="icon-button" aria-label="Sign out" title="Sign out" onClick={() => leave.mutate()}>
          <LogOut />
        </button>
      </div>
    </header>
  );
}

function Sections() {
  const needs = useTeam((team) => team.needs.size);
  const alerts = useTeam((team) => [...team.alerts.values()].filter(({ alert }) => !alert.resolved).length);
  const [, section = ""] = usePath().split("/");
  const current = section === "agents" ? "team" : section;
  const sections = [
    { path: "", label: "Needs you", Icon: Inbox, count: needs, isPressing: true },
    { path: "team", label: "Team", Icon: Users },
    { path: "channels", label: "Channels", Icon: Hash },
    { path: "alerts", label: "Alerts", Icon: Bell, count: alerts },
    { path: "memory", label: "Memory", Icon: Brain },
    { path: "audit", label: "Audit", Icon: ScrollText },
    { path: "health", label: "Health", Icon: Activity },
  ];

  return (
    <nav className="sections" aria-label="Sections">
      {sections.map(({ path, label, Icon, count, isPressing }) => (
        <a key={path} href={href(`/${path}`)} aria-current={path === current ? "page" : undefined}>
          <Icon />
          <span className="label">{label}</span>
          {!!count && (
            <span className="count" data-pressing={isPressing}>
              {count}
            </span>
          )}
        </a>
      ))}
    </nav>
  );
}
