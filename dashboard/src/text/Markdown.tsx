import type { Root } from "mdast";
import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";
import { visit } from "unist-util-visit";

import { printable } from "@/api/printable";

/** Turns HTML into the text that it is, and spells out the controls that an entity such as `&#x202e;` gave. */
const remarkInert = () => (tree: Root) =>
  visit(tree, (node) => {
    if (node.type === "html") Object.assign(node, { type: "text" });
    if ("value" in node) node.value = printable(node.value);
  });

const allowedUrl = (url: string) => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined);

function Link({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href) return children;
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
    <ReactMarkdown remarkPlugins={plugins} components={components} urlTransform={allowedUrl}>
      {text}
    </ReactMarkdown>
  );
}
