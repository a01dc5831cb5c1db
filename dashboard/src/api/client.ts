import createClient from "openapi-fetch";

import { dropPageKey, usePageKey } from "./pageKey";
import { parse } from "./printable";
import type { paths } from "./schema";
import type { Failure } from "./types";

const PAGE_KEY_HEADER = "Sideband-Page-Key";

export class ApiError extends Error {
  readonly code: Failure["error"]["code"];

  constructor({ code, message }: Failure["error"]) {
    super(message);
    this.code = code;
  }
}

let seen = 0;

/** Later requests are answered from this entry on, whichever gateway gets them. */
export function noteSeen(seq: number) {
  seen = seq;
}

async function refusalIn(response: Response): Promise<ApiError> {
  try {
    return new ApiError((parse(await response.text()) as Failure).error);
  } catch {
    return new ApiError({ code: "unknown", message: `the gateway's address answered with status ${response.status}` });
  }
}

/** Throws an `ApiError` for anything but success. */
export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    const key = usePageKey.getState();
    if (key) request.headers.set(PAGE_KEY_HEADER, key);
    if (seen) request.headers.set("Sideband-Seen", String(seen));
  },
  async onResponse({ request, response, schemaPath }) {
    if (response.ok) return;
    // A spent link says nothing about the session that is already open.
    const isSignIn = schemaPath === "/v1/session" && request.method === "POST";
    if (response.status === 401 && !isSignIn) dropPageKey(request.headers.get(PAGE_KEY_HEADER));
    throw await refusalIn(response);
  },
  onError: () => new ApiError({ code: "unknown", message: "the gateway cannot be reached" }),
});

/** The body of a successful response, with its texts made printable. */
export async function body<Data>(request: Promise<{ data?: Data }>): Promise<Data> {
  return parse(JSON.stringify((await request).data)) as Data;
}
