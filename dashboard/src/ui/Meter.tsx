import type { Tone } from "./Badge";
import { percent } from "./format";

/** Only illustrates a figure that is also given in words. */
export function Meter({ share, tone }: { share: number; tone: Tone }) {
  return (
    <span className="meter" data-tone={tone} aria-hidden>
      <span style={{ width: percent(share) }} />
    </span>
  );
}
