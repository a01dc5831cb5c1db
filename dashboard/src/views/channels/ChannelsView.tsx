import "./channels.css";

import { Hash } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { MessageList } from "@/mail/MessageList";
import { href } from "@/shell/route";
import { byName, plural, some } from "@/ui/format";
import { Page, Toolbar } from "@/ui/Page";
import { Empty } from "@/ui/States";
import { Tabs } from "@/ui/Tabs";

import { PostForm } from "./PostForm";

export default function ChannelsView({ name }: { name: string }) {
  const channels = useTeam((team) => team.channels);
  const rooms = [...channels.values()].sort(byName);
  const room = name ? channels.get(name) : rooms[0];
  const tabs = rooms.map((other) => ({
    label: `#${other.name}`,
    href: href(`/channels/${other.name}`),
    isCurrent: other === room,
  }));

  return (
    <Page title="Channels" header={<Tabs label="Channels" tabs={tabs} />}>
      {room ? (
        <div key={room.name} className="fill channel">
          <Toolbar>
            <span>{room.description}</span>
            <span className="muted small" title={room.members.join(", ")}>
              {plural(room.posts, "post")} · {some(room.members)}
            </span>
          </Toolbar>
          <MessageList
            label={`Posts in ${room.name}`}
            query={{ channel: room.name }}
            version={room.mail_version}
            empty={<Empty icon={Hash} title="Nobody has posted here yet" />}
          />
          {room.may_post && (
            <div className="composer">
              <PostForm room={room} />
            </div>
          )}
        </div>
      ) : (
        <Empty icon={Hash} title={name ? "No such channel that you may read" : "No channels that you may read"}>
          Channels and their members are set in the team file.
        </Empty>
      )}
    </Page>
  );
}
