import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";

import { printable } from "@/api/printable";

import { remarkInert } from "./remarkInert";

function Link({ href, children }: { href?: string; children?: ReactNode }) {
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children || href}
    </a>
  );
}

function Heading({ children }: { children?: ReactNode }) {
  return (
    <p>
      <strong>{children}</strong>
    </p>
  );
}

const components: Components = {
  a: Link,
  img: ({ src, alt = "" }) => <Link href={src}>[image{alt && `: ${printable(alt)}`}]</Link>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  h1: Heading,
  h2: Heading,
  h3: Heading,
  h4: Heading,
  h5: Heading,
  h6: Heading,
};

const plugins = [remarkGfm, remarkInert, remarkBreaks];

export default function Markdown({ text }: { text: string }) {
  return (
    <ReactMarkdown remarkPlugins={plugins} components={components}>
      {text}
    </ReactMarkdown>
  );
}
