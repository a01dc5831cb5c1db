import { ErrorNote } from "@/ui/States";

export function SignedOut({ error }: { error: Error | null }) {
  return (
    <main className="signed-out">
      <div className="card stack">
        <img src="/icon.svg" alt="" width={36} height={36} />
        <h1>Sign in to Sideband</h1>
        <ErrorNote error={error} />
        <p className="muted">Run this where the stack is, with your name in the team, and open the link it prints.</p>
        <pre className="code">sideband dashboard NAME</pre>
        <p className="muted">Each link works once.</p>
      </div>
    </main>
  );
}
