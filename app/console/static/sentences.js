// Translates the service's finished sentences by their templates, as app/text/translation.py does.

const FIELD = /\{(\d+)\}/g;
const QUOTED = /^(?:'[^']*'|"[^"]*")$/;
// A full stop inside a user's quoted text ends nothing.
const SENTENCE = /(?:(?<![^ (])(?:'[^']*'|"[^"]*")|.)+?(?:[.?](?= )|$)/gs;

function patternOf(literals) {
  const [first, ...others] = literals.map((each) => each.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  // An opening field must not swallow a prefix such as a file's name.
  const fields = others.map((each, at) => (first || at ? "(.+?)" : "((?:(?!: ).)+?)") + each);
  // A phrase such as "Row {0}" must not swallow the rest of a sentence.
  const end = /([.?]|: \{\})$/.test(literals.join("{}")) ? "" : "(?<![.?])";
  return new RegExp(`^${first}${fields.join("")}${end}$`, "s");
}

/** `catalogue` is [template, translation] pairs, in order. What fits none stays in English. */
export function translator(catalogue) {
  const templates = catalogue.map(([english, translation]) => ({
    literals: english.split(/\{\d+\}/),
    translation,
  }));
  function translate(text) {
    if (QUOTED.test(text)) return text;
    for (const { literals, translation } of templates) {
      const found = literals.every((each) => text.includes(each)) && patternOf(literals).exec(text);
      if (found) return translation.replace(FIELD, (_, at) => translate(found[Number(at) + 1]));
    }
    return text;
  }
  return (text) => (text?.match(SENTENCE) ?? []).map((each) => translate(each.trim())).join(" ");
}
