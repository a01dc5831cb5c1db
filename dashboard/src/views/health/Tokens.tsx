import type { Health } from "@/api/types";
import { quantity } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Meter } from "@/ui/Meter";
import { Section } from "@/ui/Page";

type Use = Health["tokens"][number];

const delivered = (use: Use) => use.mail + use.awareness;
const saved = (use: Use) => use.saved_by_status + use.saved_by_reference;

const COLUMNS = [
  { title: "As mail", of: (use: Use) => use.mail, isDetail: true },
  { title: "As statuses", of: (use: Use) => use.awareness, isDetail: true },
  { title: "Delivered", of: delivered, tone: "indigo" },
  { title: "By statuses", of: (use: Use) => use.saved_by_status, isDetail: true },
  { title: "By references", of: (use: Use) => use.saved_by_reference, isDetail: true },
  { title: "Saved", of: saved, tone: "green" },
] as const;

const classOf = (column: (typeof COLUMNS)[number]) => ("isDetail" in column ? "muted wide-only" : "total");

export function Tokens({ uses }: { uses: Use[] }) {
  const largest = Math.max(1, ...uses.map(delivered), ...uses.map(saved));
  return (
    <Section title="Tokens" aside={<span className="muted small">Estimates, since each agent joined</span>}>
      <div className="card">
        <table className="tokens">
          <thead>
            <tr>
              <th>Agent</th>
              {COLUMNS.map((column) => (
                <th key={column.title} className={classOf(column)}>
                  {column.title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {uses
              .toSorted((a, b) => delivered(b) - delivered(a))
              .map((use) => (
                <tr key={use.agent}>
                  <th scope="row" className="truncate">
                    <MemberLink name={use.agent} />
                  </th>
                  {COLUMNS.map((column) => (
                    <td key={column.title} className={classOf(column)}>
                      {quantity(column.of(use))}
                      {"tone" in column && <Meter share={Math.max(0, column.of(use)) / largest} tone={column.tone} />}
                    </td>
                  ))}
                </tr>
              ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row">All</th>
              {COLUMNS.map((column) => (
                <td key={column.title} className={classOf(column)}>
                  {quantity(uses.reduce((sum, use) => sum + column.of(use), 0))}
                </td>
              ))}
            </tr>
          </tfoot>
        </table>
      </div>
    </Section>
  );
}
