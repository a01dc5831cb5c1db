const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** Spells out the characters with which a text could reorder or hide what is around it. */
export function printable(text: string): string {
  const spell = (character: string) => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, spell);
}

/** Everything from the gateway is parsed here, so that no view has to remember to make it printable. */
export function parse(json: string): unknown {
  return JSON.parse(json, (_, value: unknown) => (typeof value === "string" ? printable(value) : value));
}
