import "./virtualList.css";

import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useEffect, useImperativeHandle, useRef, type ReactNode, type Ref } from "react";

const ROWS_AHEAD = 25;

export interface ListHandle {
  scrollToTop: () => void;
}

interface Props<Item> {
  label: string;
  items: readonly Item[];
  /** Keep it the same function, or every row's place is worked out again. */
  keyOf: (item: Item) => string | number;
  usualHeight: number;
  children: (item: Item) => ReactNode;
  footer?: ReactNode;
  onNearEnd?: () => void;
  onScroll?: (top: number) => void;
  ref?: Ref<ListHandle>;
}

/** Renders only the rows in sight. */
export function VirtualList<Item>({
  label,
  items,
  keyOf,
  usualHeight,
  children,
  footer,
  onNearEnd,
  onScroll,
  ref,
}: Props<Item>) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => keyOf(items[index] as Item), [items, keyOf]),
    estimateSize: () => usualHeight,
    overscan: Math.ceil(300 / usualHeight),
    useFlushSync: false,
  });
  const rows = virtualizer.getVirtualItems();
  const isNearEnd = (rows.at(-1)?.index ?? 0) + ROWS_AHEAD >= items.length;

  useImperativeHandle(ref, () => ({ scrollToTop: () => scroller.current?.scrollTo(0, 0) }), []);
  useEffect(() => {
    if (isNearEnd) onNearEnd?.();
  }, [isNearEnd, onNearEnd]);

  return (
    <div
      ref={scroller}
      className="scroller virtual-list"
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={(event) => onScroll?.(event.currentTarget.scrollTop)}
    >
      <div style={{ height: virtualizer.getTotalSize() }}>
        {rows.map(({ key, index, start }) => (
          <div
            key={key}
            ref={virtualizer.measureElement}
            className="virtual-row"
            data-index={index}
            style={{ top: start }}
          >
            {children(items[index] as Item)}
          </div>
        ))}
      </div>
      {footer}
    </div>
  );
}
