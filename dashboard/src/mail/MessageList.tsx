import type { ReactNode } from "react";

import type { TrailQuery } from "@/api/types";
import { TrailList } from "@/trail/TrailList";

import { MessageCard } from "./MessageCard";

interface Props {
  label: string;
  query: TrailQuery;
  version: number;
  empty: ReactNode;
}

export function MessageList(props: Props) {
  return (
    <TrailList {...props} noun="messages" usualHeight={110}>
      {({ line: { message }, receipts }) =>
        message && (
          <div className="listed-message">
            <MessageCard message={message} receipts={receipts} isOutgoing={message.from === props.query.agent} />
          </div>
        )
      }
    </TrailList>
  );
}
