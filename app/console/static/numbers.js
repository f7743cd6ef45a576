// Typed numbers, by the rule that app/text/numbers.py has for files. A test holds the two together.

const PLAIN = /^[+-]?(?:\d+(?:(?:\.|,(?=\d))\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?$/;
const GROUPED = /^[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?$/;

/** Unpadded, with full-width digits, no-break spaces and the typographic minus made plain. */
const inAscii = (text) =>
  text
    .replace(/[\s！-\u{10ffff}]/gu, (each) => each.normalize("NFKC"))
    .replaceAll("−", "-")
    .trim();

/** Whether it is like 1,234, whose comma may mark decimals or thousands. */
export function isAmbiguous(typed) {
  const text = inAscii(typed);
  return PLAIN.test(text) && GROUPED.exec(text)?.[1] === ",";
}

/** The finite number that `typed` is, with either decimal mark, or null. */
export function parseNumber(typed) {
  const text = inAscii(typed);
  const grouping = GROUPED.exec(text)?.[1];
  if (isAmbiguous(text) || !(PLAIN.test(text) || grouping)) return null;
  const number = Number(
    (PLAIN.test(text) ? text : text.replaceAll(grouping, "")).replace(",", "."),
  );
  return Number.isFinite(number) ? number : null;
}
