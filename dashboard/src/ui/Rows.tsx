import { useState, type ReactNode } from "react";

import { quantity } from "./format";

const AT_A_TIME = 30;

interface Props<Item> {
  items: readonly Item[];
  keyOf: (item: Item) => string | number;
  children: (item: Item) => ReactNode;
}

/** A card of rows that shows a long list a part at a time. */
export function Rows<Item>({ items, keyOf, children }: Props<Item>) {
  const [shown, setShown] = useState(AT_A_TIME);
  return (
    <ul className="card rows">
      {items.slice(0, shown).map((item) => (
        <li key={keyOf(item)}>{children(item)}</li>
      ))}
      {items.length > shown && (
        <li>
          <button className="text-button" onClick={() => setShown(shown + 3 * AT_A_TIME)}>
            Show more ({quantity(items.length - shown)} left)
          </button>
        </li>
      )}
    </ul>
  );
}
