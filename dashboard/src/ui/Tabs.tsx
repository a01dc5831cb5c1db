interface Tab {
  label: string;
  href: string;
  isCurrent: boolean;
}

const keepInSight = (link: HTMLElement | null) => link?.scrollIntoView({ block: "nearest", inline: "nearest" });

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ label, href, isCurrent }) => (
        <a key={label} href={href} aria-current={isCurrent ? "page" : undefined} ref={isCurrent ? keepInSight : null}>
          {label}
        </a>
      ))}
    </nav>
  );
}
