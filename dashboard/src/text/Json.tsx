import { printable } from "@/api/printable";

export function Json({ label, value }: { label: string; value: unknown }) {
  if (value === null || value === undefined) return null;
  return (
    <details className="json">
      <summary className="text-button">{label}</summary>
      <pre className="code">{printable(JSON.stringify(value, null, 2))}</pre>
    </details>
  );
}
