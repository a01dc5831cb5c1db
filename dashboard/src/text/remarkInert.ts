import type { Nodes, Root } from "mdast";
import { SKIP, visit } from "unist-util-visit";

import { printable } from "@/api/printable";

const ALLOWED_URL = /^(https?:\/\/|mailto:)/i;
const LANGUAGE = /^[a-z0-9+#]{0,12}$/i;

/** Whether rendering it would be unsafe, or would hide words from the reader that a model sees. */
function staysSource(node: Nodes): boolean {
  switch (node.type) {
    case "html":
    case "definition":
    case "footnoteDefinition":
    case "footnoteReference":
      return true;
    case "link":
    case "image":
      return !ALLOWED_URL.test(node.url) || Boolean(node.title);
    case "code":
      return Boolean(node.meta) || !LANGUAGE.test(node.lang ?? "");
    case "table":
      return node.children.some((row) => row.children.length > (node.align?.length ?? 0));
    default:
      return false;
  }
}

/** Leaves such parts as they were typed, and spells out the controls that an entity such as `&#x202e;` gave. */
export const remarkInert = () => (tree: Root, file: { toString: () => string }) => {
  const source = file.toString();
  visit(tree, (node, index, parent) => {
    if (parent && index !== undefined && staysSource(node)) {
      const { start, end } = node.position ?? {};
      parent.children[index] = { type: "text", value: source.slice(start?.offset ?? 0, end?.offset ?? 0) };
      return SKIP;
    }
    if ("value" in node) node.value = printable(node.value);
    return undefined;
  });
};
