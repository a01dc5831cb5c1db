import {
  ArrowDown,
  ArrowLeftRight,
  ArrowUp,
  Bell,
  Handshake,
  History,
  Maximize2,
  Minimize2,
  type LucideIcon,
} from "lucide-react";

import type { Seat } from "@/api/types";
import { KIND_TONES } from "@/mail/kinds";
import { MessageList } from "@/mail/MessageList";
import { hrefWith, useChoice } from "@/shell/route";
import { useIsPhone } from "@/ui/hooks";
import { Empty } from "@/ui/States";
import { Tabs } from "@/ui/Tabs";

import { StatusHistory } from "./StatusHistory";

const PANES = {
  upstream: { title: "Upstream", about: "with those above it", Icon: ArrowUp },
  lateral: { title: "Lateral", about: "between owner and agent", Icon: Handshake },
  alert: { title: "Alerts", about: "raised and received", Icon: Bell },
  downstream: { title: "Downstream", about: "with those below it", Icon: ArrowDown },
  peer: { title: "Peer", about: "with its teammates", Icon: ArrowLeftRight },
  history: { title: "History", about: "of its status", Icon: History },
} satisfies Record<string, { title: string; about: string; Icon: LucideIcon }>;

type PaneName = keyof typeof PANES;

const NAMES = Object.keys(PANES) as PaneName[];

/** All at once where there is room, or else one at a time. */
export function Panes({ seat }: { seat: Seat }) {
  const isPhone = useIsPhone();
  const [single = isPhone ? "upstream" : undefined] = useChoice("pane", PANES);
  const tabs = NAMES.map((pane) => ({
    label: PANES[pane].title,
    href: hrefWith({ pane }),
    isCurrent: pane === single,
  }));
  return (
    <>
      {single && (
        <div className="pane-tabs">
          <Tabs label="Panes" tabs={tabs} />
        </div>
      )}
      <div className="panes" data-single={single}>
        {(single ? [single] : NAMES).map((pane) => (
          <Pane key={pane} pane={pane} seat={seat} isAlone={single !== undefined} />
        ))}
      </div>
    </>
  );
}

function Pane({ pane, seat, isAlone }: { pane: PaneName; seat: Seat; isAlone: boolean }) {
  const { title, about, Icon } = PANES[pane];
  const resize = isAlone ? "Show all panes" : `Enlarge ${title}`;
  const empty = <Empty icon={Icon} title={seat.in_my_charge ? "Nothing yet" : "Nothing that you may see"} />;
  return (
    <section className="pane card" aria-label={title}>
      <header className="row wide-only" data-tone={pane === "history" ? "grey" : KIND_TONES[pane]}>
        <Icon className="toned" />
        <h2>{title}</h2>
        <span className="muted small grow truncate">{about}</span>
        <a
          className="icon-button"
          href={hrefWith({ pane: isAlone ? undefined : pane })}
          aria-label={resize}
          title={resize}
        >
          {isAlone ? <Minimize2 /> : <Maximize2 />}
        </a>
      </header>
      {pane === "history" ? (
        seat.status_visible ? (
          <StatusHistory name={seat.name} empty={empty} />
        ) : (
          empty
        )
      ) : (
        <MessageList
          label={`${title} messages`}
          query={{ agent: seat.name, pane }}
          version={seat.mail_version}
          empty={empty}
        />
      )}
    </section>
  );
}
