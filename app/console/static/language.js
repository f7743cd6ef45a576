// English is written in the source, and is the key to each translation.

const chosen = localStorage.getItem("language") ?? navigator.language;
export const language = chosen.toLowerCase().startsWith("zh") ? "zh" : "en";
document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";

export function switchLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

async function catalogue(name) {
  if (language === "en") return new Map();
  const reply = await fetch(new URL(`locales/${language}/${name}.json`, import.meta.url));
  return new Map(Object.entries(await reply.json()));
}

const [words, sentences] = await Promise.all(["console", "service"].map(catalogue));
const FIELD = /\{(\w+)\}/g;

/** The console's own words. `text` must be a literal, so that the tests can find it. */
export function t(text, fields = {}) {
  return (words.get(text) ?? text).replace(FIELD, (_, name) => fields[name]);
}

// One that opens with a field could swallow the sentence before it, so those are tried last.
const templates = [...sentences]
  .sort(([a], [b]) => a.startsWith("{") - b.startsWith("{") || b.length - a.length)
  .map(([english, translation]) => {
    const pattern = english.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replace(FIELD, "(?<$1>.+?)");
    return [new RegExp(`^${pattern}(?: (?<rest>.+))?$`, "s"), translation];
  });

/** Finished sentences of the service's, found by their templates. Others stay in English. */
export function said(text) {
  for (const [pattern, translation] of templates) {
    const fields = pattern.exec(text)?.groups;
    if (!fields) continue;
    fields.findings = fields.findings
      ?.split(/; |(?<=\)), /)
      .map(said)
      .join("；");
    const first = translation.replace(FIELD, (_, name) => fields[name]);
    return fields.rest ? `${first} ${said(fields.rest)}` : first;
  }
  return text;
}
