import { useQuery } from "@tanstack/react-query";

import { api, body } from "@/api/client";
import type { Hit } from "@/api/types";
import { Json } from "@/text/Json";
import { Quote } from "@/text/Quote";
import { WhyButton } from "@/trail/Why";
import { DialogButton } from "@/ui/DialogButton";
import { Facts } from "@/ui/Facts";
import { dateAndTime } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Loaded } from "@/ui/States";

function Origin({ provenance: { origin, origin_id } }: Pick<Hit, "provenance">) {
  if (origin === "written" || !origin_id) return "Its source asked for it to be remembered";
  if (origin !== "task") return `A ${origin} in version ${origin_id} of its source's status`;
  return (
    <>
      The result of task #{origin_id} <WhyButton id={origin_id} />
    </>
  );
}

const unitButton = (id: number) => (
  <DialogButton key={id} label={`Unit ${id}`} title={`Unit ${id}`}>
    <Provenance id={id} />
  </DialogButton>
);

export function Provenance({ id }: { id: number }) {
  const query = useQuery({
    queryKey: ["unit", id],
    queryFn: () => body(api.GET("/v1/memory/{id}", { params: { path: { id } } })),
  });
  return (
    <Loaded query={query}>
      {({ provenance, ...unit }) => (
        <>
          <Quote text={unit.text} />
          <Json label="Input" value={unit.input} />
          <Json label="Payload" value={unit.payload} />
          <Facts
            facts={{
              Question: unit.question,
              Topic: unit.topic,
              Source: <MemberLink name={unit.source} />,
              Origin: <Origin provenance={provenance} />,
              "Based on": provenance.based_on.join("\n"),
              Remembered: dateAndTime(unit.at),
              "Last affirmed": unit.affirmed_at !== unit.at && dateAndTime(unit.affirmed_at),
              Expires: unit.expires_at && dateAndTime(unit.expires_at),
              "Visible to": unit.visible_to ? [unit.source, ...unit.visible_to].join(", ") : "The whole team",
              Supersedes: provenance.supersedes.length > 0 && provenance.supersedes.map(unitButton),
              "Superseded by": provenance.superseded_by && unitButton(provenance.superseded_by),
            }}
          />
        </>
      )}
    </Loaded>
  );
}
