import { Search } from "lucide-react";
import { useMemo } from "react";

import type { Seat } from "@/api/types";
import { useTeam } from "@/live/useTeam";

import { byName } from "./format";

interface FieldProps {
  label: string;
  value: string | undefined;
  onChange: (value: string) => void;
}

export function SearchField({ label, value, onChange }: FieldProps) {
  return (
    <div className="search">
      <Search />
      <input
        className="input"
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}

interface SelectProps extends FieldProps {
  /** Labels by value. */
  options: Record<string, string>;
  /** The label of choosing none. */
  blank?: string;
}

export function Select({ label, value = "", onChange, options, blank }: SelectProps) {
  return (
    <select className="input" aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {blank && <option value="">{blank}</option>}
      {Object.entries(options).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export const namesAsOptions = (names: string[]) => Object.fromEntries(names.map((name) => [name, name]));

const everyone = () => true;

export function MemberSelect({
  only = everyone,
  ...field
}: FieldProps & { blank: string; only?: (seat: Seat) => boolean }) {
  const members = useTeam((team) => team.members);
  const options = useMemo(() => {
    const seats = [...members.values()].filter(only).sort(byName);
    return namesAsOptions(seats.map(({ name }) => name));
  }, [members, only]);
  return <Select {...field} options={options} />;
}
