import "./shell.css";

import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";

import { usePageKey } from "@/api/pageKey";
import { signIn } from "@/api/session";
import { Loading } from "@/ui/States";

import { replaceRoute, usePath } from "./route";
import { Shell } from "./Shell";
import { SignedOut } from "./SignedOut";

export function App() {
  const pageKey = usePageKey();
  const code = /^\/sign-in\/(.+)/.exec(usePath())?.[1];
  const { mutate: spend, isPending, error } = useMutation({ mutationFn: signIn });

  useEffect(() => {
    // The address is the judge, so that a repeated effect cannot spend the code twice.
    if (!code || !location.hash.includes(code)) return;
    spend(code);
    replaceRoute("#/");
  }, [code, spend]);

  if (code || isPending) return <Loading>Signing in…</Loading>;
  return pageKey ? <Shell key={pageKey} pageKey={pageKey} /> : <SignedOut error={error} />;
}
