import { useMutation, useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";

import { api, body } from "@/api/client";
import { download } from "@/api/download";
import { Quote } from "@/text/Quote";
import { DialogButton } from "@/ui/DialogButton";
import { quantity } from "@/ui/format";
import { ErrorNote, Loaded } from "@/ui/States";

const MOST_BYTES = 200_000;

interface Props {
  id: number;
  reference: string;
}

async function readStart(reference: string) {
  const params = { path: { reference }, header: { Range: `bytes=0-${MOST_BYTES - 1}` } };
  const request = api.GET("/v1/objects/{reference}", { params, parseAs: "text" });
  const text = await body(request);
  return { text, bytes: Number((await request).response.headers.get("Content-Range")?.split("/")[1]) };
}

function LongBody({ id, reference }: Props) {
  const start = useQuery({ queryKey: ["object", reference], queryFn: () => readStart(reference), staleTime: Infinity });
  const save = useMutation({
    mutationFn: () =>
      download(
        api.GET("/v1/objects/{reference}", { params: { path: { reference } }, parseAs: "blob" }),
        `message-${id}.txt`,
      ),
  });

  return (
    <Loaded query={start}>
      {({ text, bytes }) => (
        <>
          <div className="row">
            <span className="muted grow">
              {bytes > MOST_BYTES && `The first ${quantity(MOST_BYTES)} of `}
              {quantity(bytes)} bytes
            </span>
            <button className="button" disabled={save.isPending} onClick={() => save.mutate()}>
              <Download /> Download
            </button>
          </div>
          <ErrorNote error={save.error} />
          <Quote text={text} isWhole />
        </>
      )}
    </Loaded>
  );
}

export function LongBodyButton(props: Props) {
  return (
    <DialogButton className="text-button" label="Read all" title={`All of message #${props.id}`}>
      <LongBody {...props} />
    </DialogButton>
  );
}
