import { noteSeen, api, body } from "./client";
import { dropPageKey, keepPageKey, usePageKey } from "./pageKey";
import { queryClient } from "./queries";

export async function signIn(code: string) {
  noteSeen(0);
  const { page_key } = await body(api.POST("/v1/session", { body: { code } }));
  queryClient.removeQueries();
  keepPageKey(page_key);
}

export async function signOut() {
  await api.DELETE("/v1/session");
  dropPageKey(usePageKey.getState());
}
