const UNPRINTABLE = /(?![\n\t\p{Join_Control}])[\p{Cc}\p{Cf}]/gu;

/** Spells out the characters with which a text could reorder what is around it, or say what only a model sees. */
export function printable(text: string): string {
  const spell = (character: string) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, spell);
}

/** Everything from the gateway is parsed here, so that no view has to remember to make it printable. */
export function parse(json: string): unknown {
  return JSON.parse(json, (_, value: unknown) => (typeof value === "string" ? printable(value) : value));
}
